"""What Meta's networks share: tokens, errors, and publishing through a container whose status tells what happened."""

from abc import abstractmethod
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar, NamedTuple

from slotcast.providers.networks.client import CLOCK_SKEW, LOOK_AGAIN, MOST_PAGES, Candidate, Client
from slotcast.providers.networks.errors import BadCredential, MissingScope, NotReady, PrepareAgain, Refused
from slotcast.providers.networks.messages import Answer, identifier, total, web_address, word
from slotcast.providers.networks.seam import (
    Absent,
    Attempt,
    Credential,
    Figures,
    Inspection,
    Limits,
    Media,
    Part,
    Pending,
    Posted,
    Prepared,
    Unknown,
)
from slotcast.support import clock
from slotcast.support.errors import SlotcastError

LIFETIME = timedelta(days=60)
FIRST_REFRESH = timedelta(hours=25)  # a token under a day old is refused
REFRESH_AFTER = timedelta(days=7)
CONTAINER_LASTS = timedelta(hours=20)
PUBLISH_TIMEOUT = 120.0
POLL = 5.0
RATE_CODES = (4, 17, 32, 613, 80002)
RATE_WAIT = 900.0
EXPIRED_TOKEN = 463


class Subcodes(NamedTuple):
    not_ready: tuple[int, ...]
    blocked: tuple[int, ...]
    prepare_again: tuple[int, ...] = ()
    daily_cap: tuple[int, ...] = ()
    unpublished: tuple[int, ...] = ()  # the only ones that prove that a publish did nothing


class Container(NamedTuple):
    status: str
    error: str  # in the network's words
    passing: bool  # a new container may not have that error


class MetaClient(Client):
    lag = timedelta(minutes=3)
    refresh_grant: ClassVar[str]
    create_edge: ClassVar[str]
    publish_edge: ClassVar[str]
    text_field: ClassVar[str]
    subcodes: ClassVar[Subcodes]
    metrics: ClassVar[Mapping[str, tuple[str, ...]]]  # for each of our figures, those of the network that add up to it
    least_age: ClassVar[float] = 0  # the seconds for which a container says that it is finished before it is

    @property
    @abstractmethod
    def _version(self) -> str: ...

    @abstractmethod
    def _item(self, item: Media) -> dict[str, str]:
        """The fields of a container for this picture or video."""

    @abstractmethod
    def _options(self, part: Part) -> dict[str, str]:
        """The fields that `Part.options` add to a post's own container."""

    @abstractmethod
    def _container(self, credential: Credential, container_id: str) -> Container: ...

    @property
    def _publish_timeout(self) -> float:
        return max(self.options.timeout, PUBLISH_TIMEOUT)

    def _sign_in(self, values: Mapping[str, str]) -> Credential:
        now, token = clock.now(), {"token": values["token"]}
        return Credential(secrets=token, refresh_at=now + FIRST_REFRESH, expires_at=now + LIFETIME, expiry_guessed=True)

    def _refresh(self, credential: Credential) -> Credential:
        query = {"grant_type": self.refresh_grant, "access_token": credential.secrets["token"]}
        fresh, now = self._body(self._send("GET", f"{self._url}/refresh_access_token", query=query)), clock.now()
        times = {"refresh_at": now + REFRESH_AFTER, "expires_at": now + timedelta(seconds=fresh["expires_in"])}
        token = {"token": word(fresh["access_token"])}
        return credential.model_copy(update={"secrets": token, "expiry_guessed": False, **times})

    def _with_quota(self, credential: Credential, path: str) -> Limits:
        """The account's limits. Asking for its quota also shows that the token may post."""
        try:
            quota = self._get(credential, path, fields="quota_usage,config")["data"][0]["config"]
        except MissingScope as error:
            raise BadCredential(str(error)) from None
        usual = self.network.limits
        return usual.model_copy(update={"daily_posts": total(quota, "quota_total") or usual.daily_posts})

    def _prepare(
        self, credential: Credential, part: Part, reply_to: Posted | None, state: dict[str, Any] | None
    ) -> Prepared | Pending:
        """A carousel's items come first, and its own container once they are finished."""
        state = dict(state or {"began": clock.now().timestamp()})
        if len(part.media) > 1 and "container" not in state:
            if "children" not in state:
                items = (self._item(item) | {"is_carousel_item": "true"} for item in part.media)
                state |= {
                    "children": [self._create(credential, each) for each in items],
                    "made": clock.now().timestamp(),
                }
            if wait := self._wait(credential, state["children"], state["made"]):
                return Pending(seconds=wait, state=state)
        if "container" not in state:
            fields = self._own_fields(part, state.get("children")) | ({self.text_field: part.text} if part.text else {})
            fields |= self._options(part)
            fields |= {"reply_to_id": str(reply_to.id)} if reply_to else {}
            state |= {"container": self._create(credential, fields), "made": clock.now().timestamp()}
        if wait := self._wait(credential, [state["container"]], state["made"]):
            return Pending(seconds=wait, state=state)
        kept = {"container": state["container"], "items": len(part.media), "parent": reply_to and reply_to.id}
        until = datetime.fromtimestamp(state["began"], UTC) + CONTAINER_LASTS
        return Prepared(text=part.text, state=kept | {"kind": _kind(part)}, at=clock.now(), valid_until=until)

    def _own_fields(self, part: Part, children: list[str] | None) -> dict[str, str]:
        if children:
            return {"media_type": "CAROUSEL", "children": ",".join(children)}
        return self._item(part.media[0]) if part.media else {"media_type": "TEXT"}

    def _address(self, item: Media) -> str:
        if not item.address:
            raise Refused(f"{self.network.name} fetches media from a public address, and there is none.")
        return item.address()

    def _create(self, credential: Credential, fields: Mapping[str, str]) -> str:
        return identifier(
            self._body(self._post(credential, f"{credential.account_id}/{self.create_edge}", fields))["id"]
        )

    def _wait(self, credential: Credential, containers: list[str], made: float) -> float:
        """The seconds until it is worth asking again, or 0 once all are finished."""
        if (young := min(made + self.least_age - clock.now().timestamp(), self.least_age)) > 0:
            return young
        for each in containers:
            container = self._container(credential, each)
            if container.status == "IN_PROGRESS":
                return POLL
            if container.status == "ERROR" and not container.passing:
                raise Refused(f"{self.network.name} could not use the media ({container.error}). Use another file.")
            if container.status != "FINISHED":
                raise PrepareAgain(
                    f"{self.network.name} did not finish the media ({container.error or container.status})."
                )
        return 0

    def _publish(self, credential: Credential, prepared: Prepared, key: str, reply_to: Posted | None) -> Posted:
        if prepared.state["parent"] != (reply_to and reply_to.id):
            raise PrepareAgain("It was prepared before the part that it replies to was out.")
        path, fields = f"{credential.account_id}/{self.publish_edge}", {"creation_id": prepared.state["container"]}
        return self._published(self._post(credential, path, fields, once=True))

    def _published(self, answer: Answer) -> Posted:
        """Posts have gone out in spite of an error, so only a few errors are believed."""
        code, subcode = _codes(answer)
        if not (answer.ok or code == 190 or subcode in self.subcodes.unpublished):
            raise self._unknown(answer.said)
        return Posted(id=identifier(self._body(answer)["id"]), url=None, at=clock.now())

    def _find(self, credential: Credential, attempt: Attempt) -> Posted | Absent | Unknown:
        status, name = self._container(credential, attempt.prepared.state["container"]).status, self.network.name
        try:
            found = super()._find(credential, attempt)
        except SlotcastError:
            if status != "PUBLISHED":
                raise
            found = Absent()
        if status == "PUBLISHED":
            return found if isinstance(found, Posted) else Posted(id=None, url=None, at=attempt.last_sent_at)
        if not isinstance(found, Absent):
            return found
        if status in ("FINISHED", "EXPIRED"):
            return Absent(prepare_again=status == "EXPIRED")
        if status == "IN_PROGRESS":
            return Unknown(f"{name} is still working on it.", LOOK_AGAIN)
        return Unknown(f"{name} reports an error for it, which does not prove that it is not out.", None)

    def _candidates(self, credential: Credential, attempt: Attempt) -> list[Candidate] | None:
        edge = self._edge_listing(attempt.prepared)
        path = f"{attempt.reply_to.id}/replies" if attempt.reply_to else f"{credential.account_id}/{edge}"
        return self._listed(credential, attempt, path, self.text_field, "media_type,permalink")

    def _edge_listing(self, prepared: Prepared) -> str:
        return self.create_edge

    def _listed(
        self, credential: Credential, attempt: Attempt, path: str, text_field: str, more: str = ""
    ) -> list[Candidate] | None:
        """Search a list that starts with the newest. Under a post it holds other people's replies too."""
        since, kind, candidates = attempt.first_sent_at - CLOCK_SKEW, attempt.prepared.state.get("kind"), []
        query = {"fields": f"id,timestamp,username,{text_field},{more}".rstrip(","), "limit": "50"}
        for _ in range(MOST_PAGES):
            page = self._get(credential, path, **query)
            recent = [each for each in page["data"] if datetime.fromisoformat(each["timestamp"]) >= since]
            for each in recent:
                if not attempt.reply_to or each.get("username", credential.handle) == credential.handle:
                    at, url = datetime.fromisoformat(each["timestamp"]), web_address(each.get("permalink"))
                    other_kind = each.get("media_type", kind) != kind
                    posted = Posted(id=identifier(each["id"]), url=url, at=at)
                    candidates.append(Candidate(posted, each.get(text_field, ""), False if other_kind else None))
            if len(recent) < len(page["data"]) or "next" not in page.get("paging", {}):
                return candidates
            query["after"] = page["paging"]["cursors"]["after"]
        return None

    def _inspect(self, credential: Credential, prepared: Prepared, posted: Posted) -> Inspection:
        """A slide has gone missing, and a reply has come out as a post of its own, each without an error."""
        items, parent, flaw = prepared.state["items"], prepared.state["parent"], None
        fields = ["permalink", *(["children"] if items > 1 else []), *(["replied_to"] if parent else [])]
        shown = self._get(credential, str(posted.id), fields=",".join(fields))
        if "children" in shown and (count := len(shown["children"]["data"])) != items:
            flaw = f"{self.network.name} shows {count} of its {items} pictures."
        if parent and shown.get("replied_to", {}).get("id") != parent:
            flaw = f"{self.network.name} shows it as a post of its own, and not as a reply."
        return Inspection(web_address(shown.get("permalink")), flaw)

    def _figures(self, credential: Credential, posts: Mapping[str, Posted]) -> dict[str, Figures]:
        figures, wanted = {}, ",".join(name for names in self.metrics.values() for name in names)
        for post_id in posts:
            try:
                rows = self._get(credential, f"{post_id}/insights", metric=wanted)["data"]
            except Refused:  # it was deleted, or is a Story
                continue
            counts = {row["name"]: row["values"][0]["value"] for row in rows if row.get("values")}
            figures[post_id] = Figures(**{ours: total(counts, *theirs) for ours, theirs in self.metrics.items()})
        return figures

    def _get(self, credential: Credential, path: str, **query: str) -> Any:
        query["access_token"] = credential.secrets["token"]
        return self._body(self._send("GET", f"{self._url}/{self._version}/{path}", query=query))

    def _post(self, credential: Credential, path: str, fields: Mapping[str, str], *, once: bool = False) -> Answer:
        form = {**fields, "access_token": credential.secrets["token"]}
        return self._send("POST", f"{self._url}/{self._version}/{path}", once=once, form=form)

    def _refusal(self, answer: Answer) -> SlotcastError:
        """By the codes, since a text that is too long has come back as HTTP 500."""
        (code, subcode), said, name = _codes(answer), answer.said, self.network.name
        if code in (190, 102):
            return self._lapsed(said) if subcode == EXPIRED_TOKEN else self._bad_credential(said)
        if code == 10 or 200 <= code <= 299:
            return MissingScope(f"The {name} token lacks a permission ({said}). {self._reconnect}")
        if code == 368 or subcode in self.subcodes.blocked:
            return self._blocked(said)
        if subcode in self.subcodes.not_ready:
            return NotReady(f"{name} is still processing it ({said}).", POLL)
        if subcode in self.subcodes.prepare_again:
            return PrepareAgain(f"{name} could not get the media ({said}). Check that its address is public.")
        if code in RATE_CODES or subcode in self.subcodes.daily_cap:
            return self._rate_limited(answer.retry_after or RATE_WAIT)
        if code == 100:
            return self._failure(answer._replace(status=400))
        return self._down(said) if code in (-2, -1, 1, 2) and answer.status != 429 else self._failure(answer)


def _codes(answer: Answer) -> tuple[int, int]:
    error = answer.get("error")
    error = error if isinstance(error, dict) else {}
    code, subcode = (value if type(value := error.get(name)) is int else 0 for name in ("code", "error_subcode"))
    return code, subcode


def _kind(part: Part) -> str:
    """As it reads back."""
    if len(part.media) != 1:
        return "CAROUSEL_ALBUM" if part.media else "TEXT_POST"
    return "VIDEO" if part.media[0].is_video else "IMAGE"
