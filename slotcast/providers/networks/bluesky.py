"""Bluesky. A post is a record under a key that Slotcast chooses, so sending it twice writes it once."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from hashlib import sha256
from secrets import randbits
from typing import Any, Unpack
from urllib.parse import urlsplit

from slotcast.providers.networks.cards import card_for
from slotcast.providers.networks.client import Client
from slotcast.providers.networks.declaration import Field, Network, Setting
from slotcast.providers.networks.errors import BadCredential, NeedsRefresh, PrepareAgain, Refused
from slotcast.providers.networks.messages import Answer, Content, bearer, total, word
from slotcast.providers.networks.pictures import fitted
from slotcast.providers.networks.seam import (
    MEGABYTE,
    Absent,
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
    Unknown,
)
from slotcast.providers.networks.text import all_links, blanked, full_links
from slotcast.schemas.text_length import hashtags_in, length
from slotcast.support import clock
from slotcast.support.errors import SlotcastError

POST = "app.bsky.feed.post"
VIDEO_SERVICE = "https://video.bsky.app"
HOSTED = (".bsky.network", "//bsky.social")  # the servers whose accounts may use the video service
REFRESH_AFTER = timedelta(hours=1)  # half of an access token's life
THUMBNAIL_BYTES = MEGABYTE
IMAGES = 4  # more make a gallery
LONGEST_TAG = 64
MENTION = re.compile(r"(?<![\w@/])@((?:[a-z0-9][a-z0-9-]*\.)+[a-z][a-z0-9-]*)(?![\w@])", re.IGNORECASE | re.ASCII)
TID_DIGITS = "234567abcdefghijklmnopqrstuvwxyz"

NETWORK = Network(
    platform="bluesky",
    name="Bluesky",
    fields=(
        Field("handle", "Handle", example="ada.bsky.social"),
        Field("password", "App password", secret=True, example="xxxx-xxxx-xxxx-xxxx"),
        Field("server", "Server, if you host your own", required=False, example="https://bsky.social"),
    ),
    steps=(
        "In Bluesky, open Settings, Privacy and security, App passwords, and add one.",
        "Give your handle and that app password, never the account's own password.",
    ),
    fix="Check the handle, or make a new app password under Settings, Privacy and security",
    about=(
        "The session renews itself for as long as the app password stands.",
        "Characters are counted as a reader sees them, with links in full. A server of your own takes 5 MB of video "
        "unless it is set to more. Links, tags and the handles that exist are linked. In a post without media, the "
        "first link that starts with https:// or http:// gets a card with its page's title and picture, if the page "
        "can be read.",
        "The figures are likes, replies, reposts and bookmarks.",
    ),
    limits=Limits(
        text=300,
        text_bytes=3000,
        first_comment=300,
        pictures=10,
        picture_bytes=2 * MEGABYTE,
        video_bytes=300 * MEGABYTE,
        video_seconds=(0, 600),
    ),
    count=lambda text, _: length(text, "graphemes"),
    url="https://bsky.social",
    settings={"BLUESKY_LINK_CARDS": Setting("1", "`0` posts links to Bluesky without a card.")},
    media_lasts=timedelta(minutes=10),
    repeatable=True,
)


class Bluesky(Client):
    network = NETWORK
    lag = timedelta(seconds=15)

    def new_key(self) -> str:
        """A TID, the only kind of key that a post may have."""
        return _tid(time.time_ns() // 1000 << 10 | randbits(10))

    def key_for(self, part: str, since: datetime) -> str:
        """A TID within the minute before `since`."""
        own = int.from_bytes(sha256(part.encode()).digest()[:8]) % (60_000_000 << 10)
        return _tid((int(since.timestamp()) * 1_000_000 << 10) - own)

    def _sign_in(self, values: Mapping[str, str]) -> Credential:
        entrance = self._server(values["server"])
        self._probe(f"{entrance}/xrpc/com.atproto.server.describeServer", "availableUserDomains")
        handle = values["handle"].rstrip("/").rpartition("/profile/")[2].removeprefix("bluesky:").lstrip("@").lower()
        if "." not in handle and ":" not in handle and entrance == NETWORK.url:
            handle += ".bsky.social"
        return self._new_session(entrance, handle, values["password"])

    def _new_session(self, entrance: str, who: str, password: str) -> Credential:
        login = {"identifier": who, "password": password}
        answer = self._send("POST", f"{entrance}/xrpc/com.atproto.server.createSession", json=login)
        return self._session(self._body(answer), entrance, password)

    def _session(self, session: Mapping[str, Any], entrance: str, password: str) -> Credential:
        services = (session.get("didDoc") or {}).get("service", [])
        own = [each["serviceEndpoint"] for each in services if each["id"].endswith("#atproto_pds")]
        tokens = {"access": word(session["accessJwt"]), "refresh": word(session["refreshJwt"])}
        return Credential(
            secrets={"password": password, **tokens},
            server=self._server(own[0]) if own else entrance,
            sign_in_server=entrance,
            account_id=word(session["did"]),
            handle=session["handle"],
            refresh_at=clock.now() + REFRESH_AFTER,
        )

    def _refresh(self, credential: Credential) -> Credential:
        entrance, password = credential.sign_in_server or self._url, credential.secrets["password"]
        url = f"{entrance}/xrpc/com.atproto.server.refreshSession"
        try:
            session = self._body(self._send("POST", url, headers=bearer(credential.secrets["refresh"])))
        except (NeedsRefresh, BadCredential):
            return self._new_session(entrance, credential.account_id, password)
        return self._session(session, entrance, password)

    def _identify(self, credential: Credential) -> Profile:
        session = self._body(self._call(credential, "GET", "com.atproto.server.getSession"))
        if session.get("active") is False:
            raise self._blocked("it is deactivated or suspended")
        return Profile(id=session["did"], handle=session["handle"], name=session["handle"], limits=NETWORK.limits)

    def _prepare(
        self, credential: Credential, part: Part, reply_to: Posted | None, state: dict[str, Any] | None
    ) -> Prepared | Pending:
        embed: dict[str, Any] | Pending | None
        if part.media and part.media[0].is_video:
            embed = self._video(credential, part.media[0], state)
        else:
            embed = self._pictures(credential, part) if part.media else self._card(credential, part.text)
        if isinstance(embed, Pending):
            return embed
        extras = {
            "facets": self._facets(credential, part.text),
            "embed": embed,
            "langs": part.language and [part.language],
        }
        record = {"$type": POST, "text": part.text} | {name: value for name, value in extras.items() if value}
        return self._prepared(part, record, perishable=bool(embed))

    def _facets(self, credential: Credential, text: str) -> list[dict[str, Any]]:
        return [
            {
                "index": {"byteStart": len(text[:start].encode()), "byteEnd": len(text[:end].encode())},
                "features": [{"$type": f"app.bsky.richtext.facet#{kind}", field: value}],
            }
            for start, end, kind, field, value in sorted(self._features(credential, text))
        ]

    def _features(self, credential: Credential, text: str) -> Iterator[tuple[int, int, str, str, str]]:
        """Bluesky links nothing by itself. A handle that nobody has stays plain text."""
        for start, end in (links := all_links(text)):
            link = text[start:end]
            yield start, end, "link", "uri", link if re.match(r"(?i)https?://", link) else f"https://{link}"
        rest, end = blanked(text, links), 0
        for found in MENTION.finditer(rest):
            query = {"handle": found[1].lower()}
            answer = self._call(credential, "GET", "com.atproto.identity.resolveHandle", query=query)
            if answer.get("error") not in ("HandleNotFound", "InvalidRequest"):
                yield *found.span(), "mention", "did", self._body(answer)["did"]
        for tag in hashtags_in(rest):
            start = rest.index(tag, end)
            end = start + len(tag)
            tag = re.sub(r"[…’”»。、！？，）]+$", "", tag)
            if length(tag, "graphemes") - 1 <= LONGEST_TAG and not rest[start - 1 : start].isalnum():
                yield start, start + len(tag), "tag", "tag", tag[1:]

    def _upload(self, credential: Credential, data: bytes, content_type: str) -> Any:
        headers = {"Content-Type": content_type}
        answer = self._call(credential, "POST", "com.atproto.repo.uploadBlob", data=data, headers=headers)
        return self._body(answer)["blob"]

    def _pictures(self, credential: Credential, part: Part) -> dict[str, Any]:
        items = []
        for item in part.media:
            picture = fitted(item.read(), NETWORK.limits.picture_bytes)
            blob = self._upload(credential, picture.data, picture.content_type)
            shape = {"width": picture.width, "height": picture.height}
            items.append({"image": blob, "alt": item.alt, "aspectRatio": shape})
        if len(items) <= IMAGES:
            return {"$type": "app.bsky.embed.images", "images": items}
        gallery = "app.bsky.embed.gallery"
        return {"$type": gallery, "items": [{"$type": f"{gallery}#image", **each} for each in items]}

    def _card(self, credential: Credential, text: str) -> dict[str, Any] | None:
        """Only a link with a scheme gets one: `main.py` is a domain too."""
        link = next((text[start:end] for start, end in full_links(text)), None)
        if not link or self._setting("BLUESKY_LINK_CARDS") == "0":
            return None
        if not (card := card_for(link, THUMBNAIL_BYTES, allow_private=self.options.allow_private)):
            return None
        external = {"uri": link, "title": card.title, "description": card.description}
        if card.picture:
            external["thumb"] = self._upload(credential, card.picture.data, card.picture.content_type)
        return {"$type": "app.bsky.embed.external", "external": external}

    def _video(self, credential: Credential, video: Media, state: dict[str, Any] | None) -> dict[str, Any] | Pending:
        if str(credential.server).endswith(HOSTED) or credential.server == self._override:
            blob = self._processed(credential, video, state)
        else:
            blob = self._upload(credential, video.read(), video.content_type)
        if isinstance(blob, Pending):
            return blob
        embed = {"$type": "app.bsky.embed.video", "video": blob, "alt": video.alt}
        shape = {"aspectRatio": {"width": video.width, "height": video.height}}
        return embed | shape if video.width and video.height else embed

    def _processed(self, credential: Credential, video: Media, state: dict[str, Any] | None) -> Any:
        """The video service encodes it first. After a plain upload, the post would show before it can be played."""
        service = f"{self._override or VIDEO_SERVICE}/xrpc/app.bsky.video"
        if state:
            answer = self._send("GET", f"{service}.getJobStatus", query={"jobId": state["job"]})
        else:
            grant = {
                "aud": f"did:web:{urlsplit(credential.server or '').hostname}",
                "lxm": "com.atproto.repo.uploadBlob",
            }
            grant["exp"] = str(int(clock.now().timestamp()) + 1800)
            token = self._body(self._call(credential, "GET", "com.atproto.server.getServiceAuth", query=grant))["token"]
            self._secrets.add(word(token))
            query = {"did": credential.account_id, "name": f"{self.new_key()}.mp4"}
            headers = bearer(token) | {"Content-Type": video.content_type}
            answer = self._send("POST", f"{service}.uploadVideo", query=query, headers=headers, data=video.read())
        job = answer.get("jobStatus") or answer.body or {}
        if job.get("blob"):  # also in the refusal of a video that it has already
            return job["blob"]
        if job.get("state") == "JOB_STATE_FAILED":
            raise Refused("Bluesky could not process the video. Check that it plays, and is an MP4.")
        if not job.get("jobId") and not answer.ok:
            raise self._blocked(answer.said) if answer.status in (401, 403) else self._failure(answer)
        return Pending(seconds=2, state={"job": job["jobId"]})

    def _publish(self, credential: Credential, prepared: Prepared, key: str, reply_to: Posted | None) -> Posted:
        leaves_at = timedelta(seconds=self._cue()) + clock.now()  # read in this order, it is never early
        record = prepared.state | {"createdAt": clock.iso(leaves_at)}  # feeds would bury an older time
        if reply_to:
            parent, root = {"uri": reply_to.id, "cid": reply_to.state["cid"]}, reply_to.state
            record["reply"] = {"root": {"uri": root["root_uri"], "cid": root["root_cid"]}, "parent": parent}
        # Without `swapRecord: null`, a repeat would overwrite the post, and break the replies to it.
        write = {"repo": credential.account_id, "collection": POST, "rkey": key, "swapRecord": None, "record": record}
        answer = self._call(credential, "POST", "com.atproto.repo.putRecord", once=True, json=write)
        if answer.get("error") != "InvalidSwap":
            return self._posted(credential, key, self._body(answer)["cid"], record)
        with suppress(SlotcastError):
            if earlier := self._record(credential, key):
                return earlier
        raise self._unknown("an earlier attempt has the key, but its post could not be read")

    def _find(self, credential: Credential, attempt: Attempt) -> Posted | Absent | Unknown:
        return self._record(credential, attempt.key) or Absent()

    def _record(self, credential: Credential, key: str) -> Posted | None:
        """From the account's own server, since any other can lag. It needs no token."""
        query = {"repo": credential.account_id, "collection": POST, "rkey": key}
        answer = self._send("GET", f"{credential.server}/xrpc/com.atproto.repo.getRecord", query=query)
        if answer.get("error") == "RecordNotFound":
            return None
        found = self._body(answer)
        return self._posted(credential, key, found["cid"], found["value"])

    def _posted(self, credential: Credential, key: str, cid: str, record: Mapping[str, Any]) -> Posted:
        uri = f"at://{credential.account_id}/{POST}/{key}"
        root = record["reply"]["root"] if "reply" in record else {"uri": uri, "cid": cid}
        return Posted(
            id=uri,
            url=f"https://bsky.app/profile/{credential.account_id}/post/{key}",
            at=datetime.fromisoformat(record["createdAt"]),
            state={"cid": cid, "root_uri": root["uri"], "root_cid": root["cid"]},
        )

    def _figures(self, credential: Credential, posts: Mapping[str, Posted]) -> dict[str, Figures]:
        uris, figures = list(posts), {}
        for start in range(0, len(uris), 25):
            answer = self._call(credential, "GET", "app.bsky.feed.getPosts", query={"uris": uris[start : start + 25]})
            for post in self._body(answer)["posts"]:
                figures[post["uri"]] = Figures(
                    likes=total(post, "likeCount"),
                    comments=total(post, "replyCount"),
                    shares=total(post, "repostCount", "quoteCount"),
                    saves=total(post, "bookmarkCount"),
                )
        return figures

    def _call(
        self, credential: Credential, method: str, name: str, *, once: bool = False, **content: Unpack[Content]
    ) -> Answer:
        content["headers"] = {**content.get("headers", {}), **bearer(credential.secrets["access"])}
        return self._send(method, f"{credential.server}/xrpc/{name}", once=once, **content)

    def _refusal(self, answer: Answer) -> SlotcastError:
        """The error's name says more than its status: a token that has run out gets 400."""
        match answer.get("error"):
            case "ExpiredToken" | "InvalidToken":
                return NeedsRefresh("The Bluesky session has to be renewed.")
            case "AccountDeactivated" | "AccountTakedown":
                return self._blocked(answer.said)
            case "BlobNotFound" | "InvalidSize" | "InvalidMimeType":
                return PrepareAgain(f"Bluesky no longer has the post's media ({answer.said}).")
        return self._failure(answer)


def _tid(number: int) -> str:
    return "".join(TID_DIGITS[number >> shift & 31] for shift in range(60, -1, -5))


CLIENT = Bluesky
