"""X, with the four keys of the owner's own app. It has no idempotency key, so a post in doubt is looked for."""

import hmac
import html
import re
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from secrets import token_hex
from typing import Any, Unpack
from urllib.parse import quote

from slotcast.providers.errors import OutcomeUnknown
from slotcast.providers.networks.client import CLOCK_SKEW, MOST_PAGES, Candidate, Client
from slotcast.providers.networks.declaration import Field, Network, Prices
from slotcast.providers.networks.errors import Duplicate, NoCredit, PrepareAgain, Refused
from slotcast.providers.networks.messages import Answer, Content, identifier, total
from slotcast.providers.networks.pictures import fitted
from slotcast.providers.networks.seam import (
    MEGABYTE,
    Attempt,
    Credential,
    Figures,
    Limits,
    Media,
    Part,
    Pending,
    Posted,
    Prepared,
    Profile,
)
from slotcast.schemas.text_length import x_length
from slotcast.support import clock
from slotcast.support.errors import SlotcastError, TransientError

PRICES = Prices(post=0.015, post_with_link=0.20, alt=0.005, profile=0.01, read=0.001)
PIECE = 4 * MEGABYTE
LEADING_MENTIONS = re.compile(r"^(?:@\w+\s+)+")

NETWORK = Network(
    platform="x",
    name="X",
    fields=(
        Field("api_key", "API key", secret=True),
        Field("api_secret", "API key secret", secret=True),
        Field("token", "Access token", secret=True),
        Field("token_secret", "Access token secret", secret=True),
    ),
    steps=(
        "At console.x.com, signed in as the account, make an app and buy credits: X bills each request.",
        "Set the app's permissions to Read and write. A token keeps the permissions that it was made with.",
        "Generate the API key and secret, and the access token and secret (OAuth 1.0a).",
    ),
    fix="Check the four keys and this machine's clock, or set the app to Read and write and generate new keys",
    about=(
        "The four keys last until they are revoked. They need a machine whose clock is right.",
        "What X bills counts towards the spend cap. Once that is reached, counting the posts that are ready, no "
        "further post is made ready for X, so only one can go beyond it.",
        "The figures are impressions, likes, replies, reposts and bookmarks. They are read for a post's first week, "
        "and not past the cap.",
    ),
    limits=Limits(
        text=280,
        cashtags=1,
        forbidden="\ufffe\ufeff\uffff",
        first_comment=280,
        pictures=4,
        picture_bytes=5 * MEGABYTE,
        alt=1000,
        video_bytes=512 * MEGABYTE,
        video_seconds=(0.5, 140),
    ),
    count=lambda text, _: x_length(text),
    unit="weighted characters",
    url="https://api.x.com",
    media_lasts=timedelta(hours=20),
    prices=PRICES,
)


class X(Client):
    network = NETWORK
    lag = timedelta(minutes=5)

    def _sign_in(self, values: Mapping[str, str]) -> Credential:
        return Credential(secrets=dict(values))

    def _identify(self, credential: Credential) -> Profile:
        answer = self._call(credential, "GET", "users/me")
        self.spent += PRICES.profile
        if "write" not in answer.headers.get("x-access-level", "write"):
            raise self._bad_credential("the token may only read")
        me = answer.body["data"]
        return Profile(id=identifier(me["id"]), handle=me["username"], name=me["name"], limits=NETWORK.limits)

    def _prepare(
        self, credential: Credential, part: Part, reply_to: Posted | None, state: dict[str, Any] | None
    ) -> Prepared | Pending:
        if state:
            query = {"command": "STATUS", "media_id": state["id"]}
            uploads = [state | self._call(credential, "GET", "media/upload", query=query).body["data"]]
        else:
            uploads = [(self._video if item.is_video else self._picture)(credential, item) for item in part.media]
        for upload in uploads:
            work = upload.pop("processing_info", None) or {"state": "succeeded"}
            if work["state"] == "failed":
                raise Refused("X could not process the video. It takes H.264 with AAC sound, of 0.5 to 140 s.")
            if work["state"] != "succeeded":
                return Pending(seconds=min(max(work.get("check_after_secs", 2), 1), 60), state=upload)
        for item, upload in zip(part.media, uploads, strict=True):
            if item.alt:
                described = {"id": upload["id"], "metadata": {"alt_text": {"text": item.alt}}}
                self._call(credential, "POST", "media/metadata", json=described)
                self.spent += PRICES.alt
        media = {"ids": [identifier(each["id"]) for each in uploads], "price": PRICES.of_text(part.text)}
        return self._prepared(part, media, perishable=bool(uploads))

    def _picture(self, credential: Credential, item: Media) -> Any:
        picture = fitted(item.read(), NETWORK.limits.picture_bytes)
        files, form = {"media": ("picture", picture.data, picture.content_type)}, {"media_category": "tweet_image"}
        return self._call(credential, "POST", "media/upload", files=files, form=form).body["data"]

    def _video(self, credential: Credential, item: Media) -> Any:
        data = item.read()
        start = {"media_type": item.content_type, "total_bytes": len(data), "media_category": "tweet_video"}
        upload = self._call(credential, "POST", "media/upload/initialize", json=start).body["data"]
        path = f"media/upload/{identifier(upload['id'])}"
        for number, offset in enumerate(range(0, len(data), PIECE)):
            files = {"media": ("piece", data[offset : offset + PIECE], "application/octet-stream")}
            self._call(credential, "POST", f"{path}/append", files=files, form={"segment_index": str(number)})
        return upload | self._call(credential, "POST", f"{path}/finalize").body["data"]

    def _publish(self, credential: Credential, prepared: Prepared, key: str, reply_to: Posted | None) -> Posted:
        post: dict[str, object] = {"text": prepared.text} if prepared.text else {}
        if ids := prepared.state["ids"]:
            post["media"] = {"media_ids": ids}
        if reply_to:
            post["reply"] = {"in_reply_to_tweet_id": reply_to.id}
        try:
            answer = self._call(credential, "POST", "tweets", once=True, json=post)
        except OutcomeUnknown:
            self.spent += prepared.state["price"]
            raise
        self.spent += prepared.state["price"]
        return _posted(credential, answer.body["data"]["id"], clock.now())

    def _candidates(self, credential: Credential, attempt: Attempt) -> list[Candidate]:
        fields, parent = "created_at,entities,attachments,referenced_tweets,note_tweet", attempt.reply_to
        # What came much later is not this post, and each post that is read is billed.
        until = attempt.last_sent_at + timedelta(seconds=self._publish_timeout) + self.lag + CLOCK_SKEW
        posts = self._timeline(credential, fields, attempt.first_sent_at - CLOCK_SKEW, until)
        siblings = [post for post in posts if _parent(post) == (parent and parent.id)]
        return [_candidate(credential, attempt, post) for post in siblings]

    def _figures(self, credential: Credential, posts: Mapping[str, Posted]) -> dict[str, Figures]:
        """From the timeline, at a fifth of the price of reading posts by id."""
        times = [post.at for post in posts.values()]
        timeline = self._timeline(credential, "public_metrics", min(times) - CLOCK_SKEW, max(times) + CLOCK_SKEW)
        return {
            post["id"]: Figures(
                impressions=total(counts := post["public_metrics"], "impression_count"),
                likes=total(counts, "like_count"),
                comments=total(counts, "reply_count"),
                shares=total(counts, "retweet_count" if "retweet_count" in counts else "repost_count", "quote_count"),
                saves=total(counts, "bookmark_count"),
            )
            for post in timeline
            if post["id"] in posts
        }

    def _timeline(self, credential: Credential, fields: str, since: datetime, until: datetime) -> Iterator[Any]:
        query = {"start_time": _instant(since), "max_results": "100", "tweet.fields": fields}
        if until < clock.now() - CLOCK_SKEW:
            query["end_time"] = _instant(until)
        for _ in range(MOST_PAGES):
            page = self._call(credential, "GET", f"users/{credential.account_id}/tweets", query=query).body
            posts = page["data"] if page["meta"]["result_count"] else []  # a 200 can hold nothing but errors
            self.spent += PRICES.read * len(posts)
            yield from posts
            if "next_token" not in page["meta"]:
                return
            query["pagination_token"] = page["meta"]["next_token"]
        raise TransientError("X's timeline does not end.")

    def _call(
        self, credential: Credential, method: str, path: str, *, once: bool = False, **content: Unpack[Content]
    ) -> Answer:
        url, query = f"{self._url}/2/{path}", {name: str(value) for name, value in content.get("query", {}).items()}
        signed = authorization(credential.secrets, method, url, query, token_hex(16), int(clock.now().timestamp()))
        content["headers"] = {"Authorization": signed}
        return self._checked(self._send(method, url, once=once, **content))

    def _refusal(self, answer: Answer) -> SlotcastError:
        """A 403 has many meanings, and for some of them X gives nothing but its words."""
        kind, said = str(answer.get("type")).rpartition("/")[2], answer.said
        if answer.status == 402 or kind == "usage-capped":
            return NoCredit(f"X wants payment ({said}). Buy credits or raise the spending cap at console.x.com.")
        if answer.status == 403 and kind in ("client-forbidden", "oauth1-permissions", "unsupported-authentication"):
            return self._bad_credential(said)
        if answer.status == 403 and "duplicate content" in said:
            return Duplicate("X refused it as a repeat of a recent post. Change the text, or wait a day.")
        if answer.status == 403 and re.search(r"\b(locked|suspended)\b", said):
            return self._blocked(said)
        if answer.status == 400 and "media ids are invalid" in str(answer.body).lower():
            return PrepareAgain("X no longer has the post's media.")
        wait = None
        with suppress(KeyError, ValueError):
            wait = int(answer.headers["x-rate-limit-reset"]) - clock.now().timestamp()
        return self._failure(answer, wait)


def authorization(keys: Mapping[str, str], method: str, url: str, query: Mapping[str, str], nonce: str, at: int) -> str:
    """The header of OAuth 1.0a (RFC 5849). JSON and multipart bodies are not signed."""

    def encoded(*values: str) -> list[str]:
        return [quote(value, safe="") for value in values]

    own = {"consumer_key": keys["api_key"], "token": keys["token"], "nonce": nonce, "timestamp": str(at)}
    own = {
        f"oauth_{name}": value for name, value in (own | {"signature_method": "HMAC-SHA1", "version": "1.0"}).items()
    }
    pairs = sorted(encoded(*pair) for pair in {**query, **own}.items())
    text = "&".join(encoded(method, url, "&".join(map("=".join, pairs))))
    secret = "&".join(encoded(keys["api_secret"], keys["token_secret"]))
    own["oauth_signature"] = b64encode(hmac.digest(secret.encode(), text.encode(), "sha1")).decode()
    return "OAuth " + ", ".join('{}="{}"'.format(*encoded(*pair)) for pair in own.items())


def _instant(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def _posted(credential: Credential, post_id: object, at: datetime) -> Posted:
    return Posted(id=identifier(post_id), url=f"https://x.com/{credential.handle}/status/{post_id}", at=at)


def _parent(post: Mapping[str, Any]) -> str | None:
    """X is renaming "tweet" to "post", and answers with either."""
    references = post.get("referenced_tweets") or post.get("referenced_posts") or []
    return next((each["id"] for each in references if each["type"] == "replied_to"), None)


def _candidate(credential: Credential, attempt: Attempt, post: Mapping[str, Any]) -> Candidate:
    """With the text as it was typed: X escapes it, shortens links, adds one to its media and names to a reply."""
    whole = post.get("note_tweet") or post.get("note_post") or post
    text = html.unescape(whole["text"])
    for link in whole.get("entities", {}).get("urls", []):
        address = link.get("expanded_url", link["url"])
        of_its_media = re.search(rf"/status/{re.escape(post['id'])}/(?:photo|video)/", address)
        text = text.replace(link["url"], "" if of_its_media else address)
    if attempt.reply_to:
        typed = LEADING_MENTIONS.match(attempt.prepared.text)
        text = (typed[0] if typed else "") + LEADING_MENTIONS.sub("", text)
    sent = set(attempt.prepared.state["ids"])
    shown = {key.rpartition("_")[2] for key in post.get("attachments", {}).get("media_keys", [])}
    posted = _posted(credential, post["id"], datetime.fromisoformat(post["created_at"]))
    return Candidate(posted, text, same_media=True if sent & shown else None)


CLIENT = X
