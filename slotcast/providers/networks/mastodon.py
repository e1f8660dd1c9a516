"""Mastodon, and servers with its API. Its idempotency key lasts an hour and some ignore it, so posts are read back."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, Unpack
from urllib.parse import urlsplit

from slotcast.providers.networks.client import CLOCK_SKEW, MOST_PAGES, Candidate, Client
from slotcast.providers.networks.declaration import Field, Network
from slotcast.providers.networks.errors import BadCredential, PrepareAgain
from slotcast.providers.networks.messages import Answer, Content, bearer, identifier, total, web_address
from slotcast.providers.networks.pictures import fitted
from slotcast.providers.networks.seam import (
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
from slotcast.providers.networks.text import full_links
from slotcast.schemas.text_length import length, links_in
from slotcast.support import clock
from slotcast.support.errors import SlotcastError

SCOPES = ("read:accounts", "read:statuses", "write:media", "write:statuses")
MEBIBYTE = 2**20
REMOTE_MENTION = re.compile(r"(?<![\w/=])(@\w[\w.-]*)@[\w-]+(?:\.[\w-]+)+")


def count(text: str, limits: Limits) -> int:
    """A link has a fixed length, and `@ada@example.com` counts as `@ada`."""
    if limits.link_length is None:
        return len(text)
    pieces, position = [], 0
    for start, end in full_links(text):
        link = text[start:end]
        # Only so much is sure to count as a link as has a real domain and ordinary characters.
        known = next((stop for begin, stop in links_in(link) if begin == 0), 0)
        size = limits.link_length + len(link) - known if known else max(limits.link_length, len(link))
        pieces += [text[position:start], "x" * size]
        position = end
    return length(REMOTE_MENTION.sub(r"\1", "".join([*pieces, text[position:]])), "graphemes")


NETWORK = Network(
    platform="mastodon",
    name="Mastodon",
    fields=(
        Field("server", "Server", example="https://mastodon.social"),
        Field("token", "Access token", secret=True),
    ),
    steps=(
        "On your server, open Preferences, Development, New application.",
        f"Give it the scopes {', '.join(SCOPES)}, and save it.",
        'Open the application, and copy "Your access token".',
    ),
    fix=f"Check the server, or make a new token under Preferences, Development, with the scopes {', '.join(SCOPES)}",
    about=(
        "The token lasts until it is revoked.",
        "Each account has its own server's limits, which usually include 30 uploads in half an hour. Posts are "
        "public. A bare @name mentions whoever has that name on your own server.",
        "The figures are favourites, replies and boosts.",
    ),
    limits=Limits(
        text=500,
        link_length=23,
        first_comment=500,
        pictures=4,
        picture_bytes=16 * MEBIBYTE,
        alt=1500,
        video_bytes=99 * MEBIBYTE,
        video_types=("video/mp4", "video/quicktime", "video/webm"),
    ),
    count=count,
    url=None,
    media_lasts=timedelta(hours=20),
)


class Mastodon(Client):
    network = NETWORK
    lag = timedelta(minutes=1)

    def _sign_in(self, values: Mapping[str, str]) -> Credential:
        credential = Credential(secrets={"token": values["token"]}, server=self._server(values["server"]))
        self._probe(f"{credential.server}/api/v2/instance", "configuration")
        # Servers before 4.3 do not tell a token's scopes.
        if granted := self._call(credential, "GET", "v1/apps/verify_credentials").get("scopes"):
            held = {*granted, *(["read:accounts"] if "profile" in granted else [])}
            if missing := [scope for scope in SCOPES if not held & {scope, scope.partition(":")[0]}]:
                raise self._bad_credential(f"the token lacks {', '.join(missing)}")
        return credential

    def _identify(self, credential: Credential) -> Profile:
        me = self._body(self._call(credential, "GET", "v1/accounts/verify_credentials"))
        instance = self._instance(credential)
        host = urlsplit(credential.server or "").netloc
        return Profile(
            id=f"{identifier(me['id'])}@{host}",  # ids repeat from server to server
            handle=f"{me['acct']}@{instance.get('domain') or host}",
            name=me.get("display_name") or me["acct"],
            limits=_limits(instance),
        )

    def _instance(self, credential: Credential) -> Any:
        return self._body(self._call(credential, "GET", "v2/instance"))

    def _prepare(
        self, credential: Credential, part: Part, reply_to: Posted | None, state: dict[str, Any] | None
    ) -> Prepared | Pending:
        if state:
            ids, waiting = state["ids"], [each for each in state["waiting"] if not self._is_ready(credential, each)]
        else:
            limits = _limits(self._instance(credential)) if part.media else NETWORK.limits
            uploads = [self._upload(credential, item, limits) for item in part.media]
            ids = [identifier(each["id"]) for each in uploads]
            waiting = [each["id"] for each in uploads if not each.get("url")]
        if waiting:
            return Pending(seconds=2, state={"ids": ids, "waiting": waiting})
        status = {"status": part.text, "visibility": "public", "media_ids": ids}
        language = {"language": part.language.partition("-")[0].lower()} if part.language else {}
        return self._prepared(part, status | language, perishable=bool(ids))

    def _upload(self, credential: Credential, item: Media, limits: Limits) -> Any:
        data, kind = item.read(), item.content_type
        if not item.is_video:
            data, kind, *_ = fitted(data, limits.picture_bytes)
        file, form = (f"media.{kind.partition('/')[2]}", data, kind), {"description": item.alt} if item.alt else {}
        return self._body(self._call(credential, "POST", "v2/media", files={"file": file}, form=form))

    def _is_ready(self, credential: Credential, media_id: str) -> bool:
        answer = self._call(credential, "GET", f"v1/media/{media_id}")
        if answer.status == 404:
            raise PrepareAgain("Mastodon no longer has the post's media.")
        return bool(self._body(answer).get("url")) and answer.status == 200

    def _publish(self, credential: Credential, prepared: Prepared, key: str, reply_to: Posted | None) -> Posted:
        status = prepared.state | ({"in_reply_to_id": reply_to.id} if reply_to else {})
        answer = self._call(credential, "POST", "v1/statuses", once=True, json=status, headers={"Idempotency-Key": key})
        return _posted(self._body(answer))

    def _candidates(self, credential: Credential, attempt: Attempt) -> list[Candidate] | None:
        path = f"v1/accounts/{credential.account_id.partition('@')[0]}/statuses"
        since = attempt.first_sent_at - CLOCK_SKEW
        query, candidates = {"limit": "40", "exclude_reblogs": "true"}, []
        parent = attempt.reply_to and attempt.reply_to.id
        for _ in range(MOST_PAGES):
            page = self._body(self._call(credential, "GET", path, query=query))
            if not isinstance(page, list):
                raise TypeError
            recent = [status for status in page if _posted(status).at >= since]
            free = [each for each in recent if each["in_reply_to_id"] == parent and each["id"] not in attempt.taken]
            candidates += [self._candidate(credential, attempt, each) for each in free]
            if not page or len(recent) < len(page):
                return candidates
            query["max_id"] = page[-1]["id"]
        return None

    def _candidate(self, credential: Credential, attempt: Attempt, status: Mapping[str, Any]) -> Candidate:
        sent, shown = set(attempt.prepared.state["media_ids"]), {each["id"] for each in status["media_attachments"]}
        if sent & shown or len(sent) != len(shown) or (sent and not attempt.elsewhere):
            return Candidate(_posted(status), "", same_media=bool(sent & shown))
        source = self._body(self._call(credential, "GET", f"v1/statuses/{status['id']}/source"))
        return Candidate(_posted(status), source["text"])

    def _figures(self, credential: Credential, posts: Mapping[str, Posted]) -> dict[str, Figures]:
        ids, statuses = list(posts), []
        for start in range(0, len(ids), 20):
            answer = self._call(credential, "GET", "v1/statuses", query={"id[]": (batch := ids[start : start + 20])})
            if answer.status == 404:  # before 4.3, they can only be read one by one
                answers = (self._call(credential, "GET", f"v1/statuses/{each}") for each in batch)
                statuses += [self._body(each) for each in answers if each.status != 404]
            else:
                statuses += self._body(answer)
        return {
            status["id"]: Figures(
                likes=total(status, "favourites_count"),
                comments=total(status, "replies_count"),
                shares=total(status, "reblogs_count", "quotes_count"),
            )
            for status in statuses
        }

    def _call(
        self, credential: Credential, method: str, path: str, *, once: bool = False, **content: Unpack[Content]
    ) -> Answer:
        content["headers"] = {**content.get("headers", {}), **bearer(credential.secrets["token"])}
        return self._send(method, f"{credential.server}/api/{path}", once=once, **content)

    def _refusal(self, answer: Answer) -> SlotcastError:
        """Errors have no code, and their words are translated, so only the status tells them apart."""
        if answer.status == 403:
            return BadCredential(f"{self._blocked(answer.said)} If nothing is wrong there: {self._reconnect}")
        wait = None
        with suppress(KeyError, ValueError, TypeError):
            wait = (datetime.fromisoformat(answer.headers["x-ratelimit-reset"]) - clock.now()).total_seconds()
        return self._failure(answer, wait)


def _posted(status: Mapping[str, Any]) -> Posted:
    url = web_address(status.get("url")) or web_address(status.get("uri"))
    return Posted(id=identifier(status["id"]), url=url, at=datetime.fromisoformat(status["created_at"]))


def _limits(instance: Mapping[str, Any]) -> Limits:
    statuses, media = (instance["configuration"].get(name, {}) for name in ("statuses", "media_attachments"))
    told = {
        "text": total(statuses, "max_characters"),
        "first_comment": total(statuses, "max_characters"),
        "link_length": total(statuses, "characters_reserved_per_url"),
        "pictures": total(statuses, "max_media_attachments"),
        "picture_bytes": total(media, "image_size_limit"),
        "video_bytes": total(media, "video_size_limit"),
        "alt": total(media, "description_limit"),
    }
    own: dict[str, int | None] = {name: value for name, value in told.items() if value}
    if "gotosocial" in str(instance.get("source_url")).lower():  # it counts code points, and links in full
        own["link_length"] = None
    return NETWORK.limits.model_copy(update=own)


CLIENT = Mastodon
