"""What Slotcast can ask of any network. A network's file fills in the methods that start with an underscore."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from difflib import SequenceMatcher
from typing import Any, ClassVar, NamedTuple, Unpack
from urllib.parse import urlsplit
from uuid import NAMESPACE_URL, uuid4, uuid5

from slotcast.providers.errors import OutcomeUnknown, ProviderDown, RateLimited
from slotcast.providers.networks.declaration import Network
from slotcast.providers.networks.errors import AccountBlocked, BadCredential, Refused, TokenLapsed, WrongServer
from slotcast.providers.networks.messages import Answer, Content, Cue, NoAnswer, at_once
from slotcast.providers.networks.seam import (
    Absent,
    Attempt,
    Credential,
    Figures,
    Inspection,
    Part,
    Pending,
    Posted,
    Prepared,
    Profile,
    SignIn,
    Unknown,
)
from slotcast.providers.networks.text import gist
from slotcast.support import clock
from slotcast.support.errors import PermanentError, SlotcastError, TransientError, WaitError

CLOCK_SKEW = timedelta(minutes=2)  # between this machine and a network
LOOK_AGAIN = 30.0
MOST_PAGES = 40  # of a timeline
ALIKE = 0.8


@dataclass(frozen=True)
class Options:
    variables: Mapping[str, str | None] = field(default_factory=dict, repr=False)  # a network's URL, settings and app
    allow_private: bool = False
    timeout: float = 30


class Candidate(NamedTuple):
    """A post on the account's timeline that has the attempt's parent."""

    posted: Posted
    text: str
    same_media: bool | None = None  # None if the media cannot tell


class Client(ABC):
    """One network's calls. A caller goes through them in this order::

        credential, profile = client.connect(answers)  # the answers to network.fields
        faults = network.faults(parts, profile.limits)  # when the post is saved

        step = client.prepare(credential, part)  # ahead of the slot
        while isinstance(step, Pending):  # after step.seconds
            step = client.prepare(credential, part, resume=step)

        key = client.key_for(name, made_at)  # stored with the part before it is sent
        posted = client.publish(credential, step, key=key, reply_to=previous)
        url, flaw = client.inspect(credential, step, posted)  # after it is recorded

    After `OutcomeUnknown` or a crash, `find` gives `Posted`, `Absent` (publish again) or `Unknown` (look again, or ask
    a person). Call `refresh` when the credential's `refresh_at` has come. Prepare again, under the same key, once the
    part's `valid_until` has passed, but look for a part in doubt first. `errors.py` says what each refusal calls for.
    """

    network: ClassVar[Network]
    # After a request's own deadline, how long its post may still take to show.
    lag: ClassVar[timedelta] = timedelta()

    def __init__(self, options: Options) -> None:
        self.options = options
        self.spent = 0.0  # the dollars that this client's requests have cost
        self._override = (options.variables.get(self.network.url_variable) or "").rstrip("/")
        if self._override and not re.match(r"https?://[^/]", self._override):
            raise WrongServer(
                f"{self.network.url_variable} is not a web address. Write it as https://host, or unset it."
            )
        self._url = self._override or self.network.url or ""
        self._secrets: set[str] = set()
        self._cue: Cue = at_once

    def connect(self, answers: Mapping[str, str | None]) -> SignIn:
        """Check what a person gave for `Network.fields`, with the network itself."""
        values = self.network.checked(answers)
        self._secrets.update(values[each.name] for each in self.network.fields if each.secret)
        with self._reading():
            return self._connected(self._sign_in(values))

    def sign_in_address(self, back_to: str, state: str) -> str:
        """Where `Network.oauth` starts."""
        raise self._no_oauth()

    def finish_sign_in(self, code: str, back_to: str) -> SignIn:
        raise self._no_oauth()

    def identify(self, credential: Credential) -> Profile:
        with self._using(credential):
            return self._identify(credential)

    def refresh(self, credential: Credential) -> Credential:
        """A lost reply costs nothing: the old credential can be refreshed again."""
        with self._using(credential):
            return self._refresh(credential)

    def new_key(self) -> str:
        """Store one with each part before it is first published, and keep it whatever happens."""
        return str(uuid4())

    def key_for(self, part: str, since: datetime) -> str:
        """In place of `new_key`: the same in every install that has this part, which was made at `since`."""
        return str(uuid5(NAMESPACE_URL, f"{part} {clock.iso(since)}"))

    def clock_ahead(self, credential: Credential) -> timedelta:
        """How far this machine's clock is ahead of the network's. Zero unless that is certain, and over a second."""
        asked_at = clock.now()
        with suppress(SlotcastError, LookupError, ValueError, TypeError):
            told = clock.of_header(self._send("GET", f"{credential.server or self._url}/", as_is=True).headers["date"])
            if asked_at - told > timedelta(seconds=2):  # the header leaves out the fraction of its second
                return clock.now() - told
        return timedelta()

    def prepare(
        self, credential: Credential, part: Part, *, reply_to: Posted | None = None, resume: Pending | None = None
    ) -> Prepared | Pending:
        """Upload a part that has no `Network.faults`. Only `Network.replies_need_parent` calls for `reply_to`."""
        self._require_id(reply_to)
        with self._using(credential):
            return self._prepare(credential, part, reply_to, resume.state if resume else None)

    def publish(
        self,
        credential: Credential,
        prepared: Prepared,
        *,
        key: str,
        reply_to: Posted | None = None,
        cue: Cue = at_once,
    ) -> Posted:
        """One request. After `OutcomeUnknown` the post may be out; after any other SlotcastError this did nothing.

        `reply_to` is the part before, or for a first comment the post that it goes under.
        """
        self._require_id(reply_to)
        self._cue = cue
        try:
            with self._using(credential, publishing=True):
                return self._publish(credential, prepared, key, reply_to)
        finally:
            self._cue = at_once

    def find(self, credential: Credential, attempt: Attempt) -> Posted | Absent | Unknown:
        """It raises no SlotcastError, so that no failure of the look-up can pass for a failure of the post."""
        if not self.network.can_find:
            return Unknown(f"{self.network.name} does not let an app read posts back.", None)
        over_at = attempt.last_sent_at + timedelta(seconds=self._publish_timeout) + self.lag
        left = (over_at - clock.now()).total_seconds()  # taken first: the post could land just behind the look-up
        try:
            with self._using(credential):
                found = self._find(credential, attempt)
        except SlotcastError as error:
            wait = error.seconds if isinstance(error, WaitError) else None
            return Unknown(str(error), wait or LOOK_AGAIN, error)
        if left > 0 and not (isinstance(found, Posted) and found.id):
            return Unknown(f"{self.network.name} does not show it yet.", min(left, LOOK_AGAIN))
        return found

    def neighbours(self, credential: Credential, attempt: Attempt) -> list[Candidate]:
        """The posts that a look-up would choose from, where the network has a timeline."""
        with self._using(credential):
            return self._candidates(credential, attempt) or []

    def inspect(self, credential: Credential, prepared: Prepared, posted: Posted) -> Inspection:
        """Once a post is recorded: its address, and whether it came out as sent. It raises no SlotcastError."""
        with suppress(SlotcastError), self._using(credential):
            if posted.id:
                return self._inspect(credential, prepared, posted)
        return Inspection(posted.url)

    def figures(self, credential: Credential, posts: Sequence[Posted]) -> dict[str, Figures]:
        """By id. A post that is gone is left out."""
        known = {post.id: post for post in posts if post.id}
        with self._using(credential):
            return self._figures(credential, known) if known else {}

    @abstractmethod
    def _sign_in(self, values: Mapping[str, str]) -> Credential: ...

    @abstractmethod
    def _identify(self, credential: Credential) -> Profile: ...

    @abstractmethod
    def _prepare(
        self, credential: Credential, part: Part, reply_to: Posted | None, state: dict[str, Any] | None
    ) -> Prepared | Pending: ...

    @abstractmethod
    def _publish(self, credential: Credential, prepared: Prepared, key: str, reply_to: Posted | None) -> Posted: ...

    def _find(self, credential: Credential, attempt: Attempt) -> Posted | Absent | Unknown:
        """What the network shows now. `find` holds an `Absent` back until the last request must be over."""
        return self._match(attempt, self._candidates(credential, attempt))

    def _candidates(self, credential: Credential, attempt: Attempt) -> list[Candidate] | None:
        """The posts on the timeline that could be the attempt's. None if they are too many to read."""
        return None

    def _refresh(self, credential: Credential) -> Credential:
        return credential

    def _inspect(self, credential: Credential, prepared: Prepared, posted: Posted) -> Inspection:
        return Inspection(posted.url)

    def _figures(self, credential: Credential, posts: Mapping[str, Posted]) -> dict[str, Figures]:
        return {}

    @property
    def _publish_timeout(self) -> float:
        return self.options.timeout

    def _setting(self, name: str) -> str:
        declared = self.network.settings.get(name)  # an app's keys have no default
        return self.options.variables.get(name) or (declared.default if declared else "")

    def _connected(self, credential: Credential) -> SignIn:
        profile = self.identify(credential)
        if not re.fullmatch(r"[\w.@:-]{1,320}", profile.handle) or not re.fullmatch(r"[!-~]{1,320}", profile.id):
            raise ValueError
        return SignIn(credential.model_copy(update={"account_id": profile.id, "handle": profile.handle}), profile)

    def _prepared(self, part: Part, state: dict[str, Any], *, perishable: bool) -> Prepared:
        now, lasts = clock.now(), self.network.media_lasts
        return Prepared(text=part.text, state=state, at=now, valid_until=now + lasts if perishable and lasts else None)

    def _match(self, attempt: Attempt, candidates: Sequence[Candidate] | None) -> Posted | Absent | Unknown:
        """Adopt only a sole match. A near one may be ours, changed in a way that nobody has documented."""
        if candidates is None:
            return Unknown(f"The account has posted too much since then to search {self.network.name} for it.", None)
        wanted = gist(attempt.prepared.text)
        free = [each for each in candidates if each.posted.id not in attempt.taken and each.same_media is not False]
        same = [each.posted for each in free if each.same_media or gist(each.text) == wanted]
        if len(same) == 1 and (wanted or not attempt.elsewhere):
            return same[0]
        if same or any(SequenceMatcher(None, wanted, gist(each.text), autojunk=False).ratio() > ALIKE for each in free):
            return Unknown(f"{self.network.name} shows a post that may or may not be this one.", None)
        return Absent()

    def _send(
        self, method: str, url: str, *, once: bool = False, as_is: bool = False, **content: Unpack[Content]
    ) -> Answer:
        """Gives a success or a refusal, and follows no redirect. `once` is for the request that publishes."""
        from slotcast.providers.networks import wire

        name, seconds = self.network.name, self._publish_timeout if once else self.options.timeout
        # An idle connection can close under a request. That is harmless wherever the post can be looked up.
        fresh = once and not self.network.can_find
        way = wire.Way(name, seconds, self._is_users(url), self.options.allow_private, fresh, self._cue)
        try:
            answer = wire.send(method, url, content, way, self._secrets)
        except NoAnswer as silence:
            raise (self._unknown if once and silence.sent else self._down)(str(silence)) from None
        if as_is or answer.ok or (400 <= answer.status < 500 and answer.status != 408):
            return answer
        if once:
            raise self._unknown(answer.said)
        if answer.status < 400:
            raise self._wrong_server(url, f"answers with a redirect ({answer.status})")
        return answer

    def _is_users(self, url: str) -> bool:
        """Whether the address came from a user or a server, and not from the operator or this network's file."""
        return not (self._url and url.startswith(f"{self._url}/"))

    def _server(self, written: str) -> str:
        """The origin of a server as a person gives it: a host, an address of one of its pages, or `@name@host`."""
        if not written or written.rstrip("/") == self._url:
            return self._url
        with suppress(ValueError):
            parts = urlsplit(written if "://" in written else f"https://{written}")
            if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in parts.netloc:
                return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}"
        raise WrongServer("The server is not a web address. Write it as https://host.")

    def _probe(self, url: str, sign: str) -> None:
        """Make sure, before a secret goes there, that the server is this network's: its answer has the key `sign`."""
        try:
            answer = self._send("GET", url)
        except ProviderDown as error:
            raise WrongServer(f"{error} Check the server's address.") from None
        if answer.status == 429 or answer.status >= 500:
            raise self._failure(answer)
        if not (isinstance(answer.body, dict) and ("error" if answer.status == 401 else sign) in answer.body):
            raise self._wrong_server(url, f"is not a {self.network.name} server")

    @contextmanager
    def _using(self, credential: Credential, *, publishing: bool = False) -> Iterator[None]:
        if credential.expires_at and credential.expires_at <= clock.now():
            raise self._lapsed(clock.show(credential.expires_at))
        self._secrets.update(credential.secrets.values())
        with self._reading(publishing=publishing):
            yield

    @contextmanager
    def _reading(self, *, publishing: bool = False) -> Iterator[None]:
        """Any surprise in the shape of an answer makes it unusable."""
        try:
            yield
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
            if publishing:
                raise self._unknown("it could not be read") from None
            raise TransientError(f"{self.network.name}'s answer could not be read ({type(error).__name__}).") from None

    def _require_id(self, parent: Posted | None) -> None:
        if parent and not parent.id:
            raise Refused(f"{self.network.name} has not said which post the part before is. Add the rest by hand.")

    def _checked(self, answer: Answer) -> Answer:
        if not answer.ok:
            raise self._refusal(answer)
        return answer

    def _body(self, answer: Answer) -> Any:
        return self._checked(answer).body

    @abstractmethod
    def _refusal(self, answer: Answer) -> SlotcastError:
        """What a failure means at this network."""

    def _failure(self, answer: Answer, wait: float | None = None) -> SlotcastError:
        """What a status means where the network gives it no meaning of its own."""
        name = self.network.name
        if answer.status == 429:
            return self._rate_limited(answer.retry_after or wait)
        if answer.status == 408 or answer.status >= 500:
            return self._down(answer.said)
        if answer.status == 401:
            return self._bad_credential(answer.said)
        return Refused(f"{name} refused it ({answer.said}). Correct that, then retry.")

    def _rate_limited(self, seconds: float | None) -> RateLimited:
        seconds = min(max(seconds or 60, 1), 86_400)
        return RateLimited(f"{self.network.name}'s rate limit is reached. It lifts in {seconds:.0f} s.", seconds)

    def _bad_credential(self, said: str) -> BadCredential:
        return BadCredential(f"{self.network.name} refused the sign-in ({said}). {self._reconnect}")

    def _lapsed(self, said: str) -> TokenLapsed:
        return TokenLapsed(f"The {self.network.name} sign-in has run out ({said}). {self._reconnect}")

    @property
    def _reconnect(self) -> str:
        return f"{self.network.fix}, then connect the account again."

    def _blocked(self, said: str) -> AccountBlocked:
        name = self.network.name
        return AccountBlocked(
            f"{name} does not let the account do this ({said}). Open {name} and see what it asks for."
        )

    def _wrong_server(self, url: str, fault: str) -> WrongServer:
        fix = "Give the address of the server that you sign in at"
        fix = fix if self._is_users(url) else f"Check {self.network.url_variable}"
        return WrongServer(f"{urlsplit(url).netloc} {fault}. {fix}.")

    def _down(self, reason: str) -> ProviderDown:
        return ProviderDown(f"{self.network.name} is not available ({reason}).")

    def _unknown(self, reason: str) -> OutcomeUnknown:
        return OutcomeUnknown(f"{self.network.name} gave no clear answer ({reason}).")

    def _no_oauth(self) -> PermanentError:
        return PermanentError(f"{self.network.name} has no sign-in through the browser. Paste its secret instead.")
