"""LinkedIn's own API, for a member's profile. It cannot schedule a post, or read one back."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from urllib.parse import quote, urlencode

import httpx

from slotcast.providers.errors import BadKey
from slotcast.providers.service import SLOWEST_LINK, Service, expect, explanation, json_request, retry_after
from slotcast.support import clock, secrets
from slotcast.support.errors import PermanentError, SlotcastError
from slotcast.support.reasons import Code

SERVICE = Service("LinkedIn", "The LinkedIn token", "LINKEDIN_API_URL")
POSTING_SCOPE = "w_member_social"
QUOTA_WAIT = 300.0  # after a 429 that names no time
# A `#` that starts a hashtag is left bare, or it would not link. One in an address, in "C#" or in "#1" is only text.
_HASHTAG = r"(?<![A-Za-z0-9/&?=#])#\d*[^\W\d_]"
RESERVED = re.compile(rf"(?!{_HASHTAG})[\\|{{}}@\[\]()<>#*_~]")
DUPLICATE = re.compile(r"duplicate of (urn:li:\w+:\d+)")
FEED = {"feedDistribution": "MAIN_FEED", "targetEntities": [], "thirdPartyDistributionChannels": []}


class Duplicate(PermanentError):
    """The member has just posted this text, as `urn`."""

    def __init__(self, urn: str) -> None:
        super().__init__(f"LinkedIn refused it as a repeat of a recent post ({urn}). Change the text, or wait.")
        self.urn = urn


class NotReady(PermanentError):
    """A refusal that an image or a post gets while LinkedIn is still processing it."""


@dataclass(frozen=True)
class Grant:
    token: str = field(repr=False)
    expires_at: datetime
    can_post: bool = True


def escaped(text: str) -> str:
    """LinkedIn cuts a post off, with no error, at the first of these that has no backslash."""
    return RESERVED.sub(r"\\\g<0>", text)


class SignIn:
    """OAuth for one LinkedIn app. Another server, if one is given, takes every step of it."""

    def __init__(self, client_id: str, secret: str, url: str | None = None, timeout: float = 30) -> None:
        self._app = {"client_id": client_id, "client_secret": secret}
        self._url = SERVICE.checked_url(url or "https://www.linkedin.com") + "/oauth/v2"
        self._timeout = timeout

    def address(self, back_to: str, state: str) -> str:
        asked = {"response_type": "code", "client_id": self._app["client_id"], "redirect_uri": back_to, "state": state}
        asked["scope"] = f"openid profile {POSTING_SCOPE}"
        return f"{self._url}/authorization?{urlencode(asked, quote_via=quote)}"

    def exchange(self, code: str, back_to: str) -> Grant:
        response = self._call("accessToken", grant_type="authorization_code", code=code, redirect_uri=back_to)
        with SERVICE.reading():
            answer = response.json()
            secrets.register(token := expect(str, answer["access_token"]))
            return Grant(token, clock.now() + timedelta(seconds=int(answer["expires_in"])), _can_post(answer))

    def inspect(self, token: str) -> Grant | None:
        """None unless it is a live token of this app."""
        response = self._call("introspectToken", token=token)
        with SERVICE.reading():
            answer = response.json()
            if not (answer["active"] and answer.get("expires_at")):
                return None
            return Grant(token, datetime.fromtimestamp(answer["expires_at"], UTC), _can_post(answer))

    def _call(self, step: str, **form: str) -> httpx.Response:
        response = SERVICE.send(httpx.Request("POST", f"{self._url}/{step}", data=form | self._app), self._timeout)
        if response.status_code in (400, 401):
            raise PermanentError(
                f"LinkedIn refused the sign-in ({explanation(response) or response.status_code}). "
                "Start again; if this repeats, check LINKEDIN_CLIENT_ID and LINKEDIN_CLIENT_SECRET."
            )
        return _checked(response)


class LinkedIn:
    def __init__(self, token: str, version: str, url: str | None = None, timeout: float = 30) -> None:
        self._bearer = {"Authorization": f"Bearer {SERVICE.checked_key(token)}"}
        self._rest = self._bearer | {"LinkedIn-Version": version, "X-Restli-Protocol-Version": "2.0.0"}
        self._url = SERVICE.checked_url(url or "https://api.linkedin.com")
        self._timeout = timeout

    def me(self) -> tuple[str, str]:
        """The member's id and name."""
        response = self._call(json_request("GET", f"{self._url}/v2/userinfo", self._bearer))
        with SERVICE.reading():
            answer = response.json()
            if not re.fullmatch(r"[A-Za-z0-9_-]{1,100}", answer["sub"]):
                raise ValueError
            return answer["sub"], str(answer.get("name") or "")

    def upload(self, member: str, image: bytes, content_type: str) -> str:
        """The image's URN."""
        wanted = {"initializeUploadRequest": {"owner": _person(member)}}
        request = json_request("POST", f"{self._url}/rest/images?action=initializeUpload", self._rest, wanted)
        response = self._call(request)
        with SERVICE.reading():
            place = response.json()["value"]
            link, urn = expect(str, place["uploadUrl"]), expect(str, place["image"])
        # The upload carries the token, so it goes nowhere but to LinkedIn.
        if not (link.startswith(f"{self._url}/") or re.match(r"https://[a-z0-9.-]+\.linkedin\.com/", link)):
            raise SERVICE.unusable()
        request = httpx.Request("PUT", link, content=image, headers=self._bearer | {"Content-Type": content_type})
        _checked(SERVICE.send(request, self._timeout + len(image) / SLOWEST_LINK))
        return urn

    def publish(self, member: str, text: str, images: Sequence[str]) -> str:
        """The post's URN. After `OutcomeUnknown` the post may exist; after any other SlotcastError it does not."""
        body: dict[str, object] = {"author": _person(member), "commentary": escaped(text), "visibility": "PUBLIC"}
        body |= {"lifecycleState": "PUBLISHED", "distribution": FEED}
        if attached := [{"id": urn} for urn in images]:
            body["content"] = {"multiImage": {"images": attached}} if attached[1:] else {"media": attached[0]}
        request = json_request("POST", f"{self._url}/rest/posts", self._rest, body)
        if urn := self._once(request, not_ready=400 if images else None).headers.get("x-restli-id"):
            return str(urn)
        raise SERVICE.unknown("it holds no post id")

    def comment(self, member: str, post: str, text: str) -> None:
        """Under /v2, since self-serve apps are refused under /rest. Comments are plain text."""
        body = {"actor": _person(member), "object": post, "message": {"text": text}}
        url = f"{self._url}/v2/socialActions/{quote(post, safe='')}/comments"
        self._once(json_request("POST", url, self._bearer, body), not_ready=404)

    def _call(self, request: httpx.Request) -> httpx.Response:
        return _checked(SERVICE.send(request, self._timeout))

    def _once(self, request: httpx.Request, not_ready: int | None) -> httpx.Response:
        response = SERVICE.send(request, self._timeout, once=True)
        SERVICE.require_clear(response)
        if response.status_code == not_ready:
            raise NotReady(str(_failure(response)))
        return _checked(response)


def _person(member: str) -> str:
    return f"urn:li:person:{member}"


def _can_post(answer: Mapping[str, str]) -> bool:
    return POSTING_SCOPE in answer.get("scope", POSTING_SCOPE)


def _checked(response: httpx.Response) -> httpx.Response:
    if not response.is_success:
        raise _failure(response)
    return response


def _failure(response: httpx.Response) -> SlotcastError:
    status, reason = response.status_code, explanation(response)
    if status in (401, 403):
        return BadKey(f"LinkedIn refused the token ({status}: {reason or 'no reason given'}).").about(Code.ACCOUNT_DOWN)
    if status == 426:
        return PermanentError(f"LinkedIn has retired this version ({reason}). Set LINKEDIN_API_VERSION to a newer one.")
    if status == 422 and (found := DUPLICATE.search(reason)):
        return Duplicate(found[1])
    return SERVICE.failure(status, reason, retry_after(response) or QUOTA_WAIT)
