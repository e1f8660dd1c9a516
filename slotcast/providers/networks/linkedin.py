"""LinkedIn, for a member's profile. It has no idempotency key and cannot be read back, so only a person can tell."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import quote, urlencode

from slotcast.providers.networks.client import Client
from slotcast.providers.networks.declaration import Field, Network, OAuth, Setting
from slotcast.providers.networks.errors import BadCredential, Duplicate, MissingScope, NotReady
from slotcast.providers.networks.messages import Answer, bearer, identifier, word
from slotcast.providers.networks.pictures import as_pdf, fitted
from slotcast.providers.networks.seam import (
    MEGABYTE,
    Credential,
    Limits,
    Media,
    Part,
    Pending,
    Posted,
    Prepared,
    Profile,
    SignIn,
)
from slotcast.schemas.text_length import length
from slotcast.support import clock
from slotcast.support.errors import InputError, PermanentError, Problem, SlotcastError

POSTING_SCOPE = "w_member_social"
SCOPES = f"openid, profile and {POSTING_SCOPE}"
LIFETIME = timedelta(days=60)
QUOTA_WAIT = 300.0  # after a 429 that names no time
PROCESSING = timedelta(minutes=2)  # how long a new picture or post may be refused as not ready
ENCODING = timedelta(minutes=15)  # the same for a video or a document
# A `#` that starts a hashtag is left bare, or it would not link. One in an address, in "C#" or in "#1" is only text.
_HASHTAG = r"(?<![A-Za-z0-9/&?=#])#\d*[^\W\d_]"
RESERVED = re.compile(rf"(?!{_HASHTAG})[\\|{{}}@\[\]()<>#*_~]")
DUPLICATE = re.compile(r"duplicate of (urn:li:\w+:\d+)")
FEED = {"feedDistribution": "MAIN_FEED", "targetEntities": [], "thirdPartyDistributionChannels": []}
APP_STEP = 'Create an app at LinkedIn with "Share on LinkedIn" and "Sign In with LinkedIn using OpenID Connect".'
APP = OAuth(
    "LINKEDIN_CLIENT_ID",
    "LINKEDIN_CLIENT_SECRET",
    (APP_STEP, "Allow the redirect address in the app, and give Slotcast the app's client ID and secret."),
)

NETWORK = Network(
    platform="linkedin",
    name="LinkedIn",
    fields=(
        Field("token", "Access token", secret=True),
        Field("expires", "The day on which it runs out", required=False, example="2027-04-30"),
    ),
    steps=(APP_STEP, f"With LinkedIn's token generator, make a token with the scopes {SCOPES}."),
    fix=f"Make a new token with the scopes {SCOPES}, or sign in",
    oauth=APP,
    has_handles=False,
    about=(
        "A token lasts 60 days, and only a person can renew it. A pasted token's last day comes from LinkedIn if the "
        "app's id and secret are set, and else from the day that you give. Failing both, it is taken to be new.",
        "To sign in instead, set LINKEDIN_CLIENT_ID and LINKEDIN_CLIENT_SECRET. The dashboard then shows a button, "
        "and the redirect address to allow in the app, which ends in /linkedin/callback. Finish within 30 minutes, in "
        "the same browser.",
        "A slideshow of several slides goes out as a PDF carousel. A picture that is still being processed is tried "
        "again for two minutes, and a PDF or video for 15. Hashtags link, and mentions stay plain text. There are no "
        "threads, company pages or figures.",
    ),
    limits=Limits(
        text=3000,
        first_comment=1250,
        threads=False,
        pictures=20,
        picture_bytes=10 * MEGABYTE,
        picture_types=("image/jpeg", "image/png", "image/gif"),
        alt=4086,
        document_pages=100,
        video_bytes=500 * MEGABYTE,
        video_seconds=(3, 1800),
        daily_posts=150,
    ),
    count=lambda text, _: length(text, "UTF-16 units"),
    url="https://api.linkedin.com",
    settings={
        "LINKEDIN_API_VERSION": Setting(
            "202610",
            "LinkedIn retires each after about a year. Posts then fail with status 426 until you set a newer month.",
        )
    },
    media_lasts=None,
    can_find=False,
    has_figures=False,
)


def escaped(text: str) -> str:
    """LinkedIn cuts a post off, with no error, at the first of these that has no backslash."""
    return RESERVED.sub(r"\\\g<0>", text)


class LinkedIn(Client):
    network = NETWORK

    def sign_in_address(self, back_to: str, state: str) -> str:
        asked = {"response_type": "code", "client_id": self._app()["client_id"], "redirect_uri": back_to}
        asked |= {"state": state, "scope": f"openid profile {POSTING_SCOPE}"}
        return f"{self._oauth_url}/authorization?{urlencode(asked, quote_via=quote)}"

    def finish_sign_in(self, code: str, back_to: str) -> SignIn:
        with self._reading():
            grant = self._oauth("accessToken", grant_type="authorization_code", code=code, redirect_uri=back_to)
            expires_at = clock.now() + timedelta(seconds=int(grant["expires_in"]))
            return self._connected(Credential(secrets={"token": word(grant["access_token"])}, expires_at=expires_at))

    def _sign_in(self, values: Mapping[str, str]) -> Credential:
        """Only the app that issued a token can ask LinkedIn when it runs out."""
        expires_at = _expiry(values["expires"])
        if self._setting(APP.id_variable) and self._setting(APP.secret_variable):
            grant = self._oauth("introspectToken", token=values["token"])
            if grant["active"] and grant.get("expires_at"):
                expires_at = datetime.fromtimestamp(grant["expires_at"], UTC)
        token = {"token": values["token"]}
        return Credential(secrets=token, expires_at=expires_at or clock.now() + LIFETIME, expiry_guessed=not expires_at)

    @property
    def _oauth_url(self) -> str:
        return f"{self._override or 'https://www.linkedin.com'}/oauth/v2"

    def _is_users(self, url: str) -> bool:
        return False

    def _app(self) -> dict[str, str]:
        app = {"client_id": self._setting(APP.id_variable), "client_secret": self._setting(APP.secret_variable)}
        if not all(app.values()):
            raise BadCredential(f"Signing in needs an app. Set {APP.id_variable} and {APP.secret_variable}.")
        self._secrets.add(app["client_secret"])
        return app

    def _oauth(self, step: str, **form: str) -> Any:
        answer = self._send("POST", f"{self._oauth_url}/{step}", form=form | self._app())
        if answer.status in (400, 401):
            check = f"check {APP.id_variable} and {APP.secret_variable}"
            raise BadCredential(f"LinkedIn refused the sign-in ({answer.said}). Start again; if this repeats, {check}.")
        if POSTING_SCOPE not in self._body(answer).get("scope", POSTING_SCOPE):
            raise self._bad_credential("the token may not post")
        return answer.body

    def _identify(self, credential: Credential) -> Profile:
        answer = self._send("GET", f"{self._url}/v2/userinfo", headers=bearer(credential.secrets["token"]))
        me = self._body(answer)
        name = str(me.get("name") or "")
        return Profile(id=identifier(me["sub"]), handle=_slug(name or me["sub"]), name=name, limits=NETWORK.limits)

    def _prepare(
        self, credential: Credential, part: Part, reply_to: Posted | None, state: dict[str, Any] | None
    ) -> Prepared | Pending:
        content: dict[str, Any] | None = None
        slow = bool(part.document) or any(item.is_video for item in part.media)
        if part.document:
            pdf = as_pdf((item.read() for item in part.media), part.document)
            content = {"media": {"id": self._upload(credential, "document", pdf), "title": part.document}}
        elif slow:
            content = {"media": {"id": self._video(credential, part.media[0].read())}}
        elif pictures := [self._picture(credential, item) for item in part.media]:
            content = {"multiImage": {"images": pictures}} if pictures[1:] else {"media": pictures[0]}
        return self._prepared(part, {"content": content, "slow": slow}, perishable=False)

    def _picture(self, credential: Credential, item: Media) -> dict[str, str]:
        picture = fitted(item.read(), NETWORK.limits.picture_bytes)
        urn = self._upload(credential, "image", picture.data, picture.content_type)
        return {"id": urn} | ({"altText": item.alt} if item.alt else {})

    def _upload(self, credential: Credential, kind: str, data: bytes, content_type: str = "application/pdf") -> str:
        place = self._begin_upload(credential, kind)
        self._put(place["uploadUrl"], data, bearer(credential.secrets["token"]) | {"Content-Type": content_type})
        return word(place[kind])

    def _video(self, credential: Credential, data: bytes) -> str:
        place, tags = self._begin_upload(credential, "video", fileSizeBytes=len(data)), []
        for piece in place["uploadInstructions"]:
            content = data[piece["firstByte"] : piece["lastByte"] + 1]
            tags.append(
                self._put(piece["uploadUrl"], content, {"Content-Type": "application/octet-stream"}).headers["etag"]
            )
        done = {"video": place["video"], "uploadToken": place.get("uploadToken", ""), "uploadedPartIds": tags}
        self._checked(self._rest(credential, "videos?action=finalizeUpload", {"finalizeUploadRequest": done}))
        return word(place["video"])

    def _begin_upload(self, credential: Credential, kind: str, **more: int) -> Any:
        wanted = {"initializeUploadRequest": {"owner": _person(credential), **more}}
        return self._checked(self._rest(credential, f"{kind}s?action=initializeUpload", wanted)).body["value"]

    def _put(self, link: str, data: bytes, headers: Mapping[str, str]) -> Answer:
        """An upload can carry the token, so it goes nowhere but to LinkedIn."""
        if not (link.startswith(f"{self._url}/") or re.match(r"https://[a-z0-9.-]+\.linkedin\.com/", link)):
            raise ValueError
        return self._checked(self._send("PUT", link, data=data, headers=headers))

    def _publish(self, credential: Credential, prepared: Prepared, key: str, reply_to: Posted | None) -> Posted:
        if reply_to:
            return self._comment(credential, prepared.text, reply_to)
        post = {"author": _person(credential), "commentary": escaped(prepared.text), "visibility": "PUBLIC"}
        content = {"content": prepared.state["content"]} if prepared.state["content"] else {}
        body = {**post, "lifecycleState": "PUBLISHED", "distribution": FEED, **content}
        answer = self._rest(credential, "posts", body, once=True)
        patience = ENCODING if prepared.state["slow"] else PROCESSING
        if answer.status == 400 and content and clock.now() < prepared.at + patience:
            # It becomes a refusal before a caller's patience ends, so it is never uploaded over and over.
            raise NotReady(
                f"LinkedIn is still processing the media ({answer.said}).", patience=2 * ENCODING.total_seconds()
            )
        return _posted(self._checked(answer).headers["x-restli-id"])

    def _comment(self, credential: Credential, text: str, post: Posted) -> Posted:
        """Under /v2, since self-serve apps are refused under /rest. Comments are plain text."""
        body = {"actor": _person(credential), "object": post.id, "message": {"text": text}}
        url = f"{self._url}/v2/socialActions/{quote(str(post.id), safe='')}/comments"
        answer = self._send("POST", url, once=True, json=body, headers=bearer(credential.secrets["token"]))
        if answer.status == 404 and clock.now() < post.at + PROCESSING:
            raise NotReady("LinkedIn is still processing the post.")
        if answer.status == 403:
            raise MissingScope(f"LinkedIn does not let this app comment ({answer.said}). Add the comment by hand.")
        comment_id = self._checked(answer).get("id") or answer.headers.get("x-restli-id")
        return Posted(id=comment_id and str(comment_id), url=post.url, at=clock.now())

    def _rest(self, credential: Credential, path: str, body: object, *, once: bool = False) -> Answer:
        if not re.fullmatch(r"20[0-9]{2}(0[1-9]|1[0-2])", month := self._setting("LINKEDIN_API_VERSION")):
            raise InputError([Problem("LINKEDIN_API_VERSION", "must be a year and a month, such as 202610")])
        version = {"LinkedIn-Version": month, "X-Restli-Protocol-Version": "2.0.0"}
        headers = bearer(credential.secrets["token"]) | version
        return self._send("POST", f"{self._url}/rest/{path}", once=once, json=body, headers=headers)

    def _refusal(self, answer: Answer) -> SlotcastError:
        said = answer.said
        if answer.status in (401, 403):
            return self._lapsed(said) if answer.get("code") == "EXPIRED_ACCESS_TOKEN" else self._bad_credential(said)
        if answer.status == 426:
            return PermanentError(
                f"LinkedIn has retired this version ({said}). Set LINKEDIN_API_VERSION to a newer one."
            )
        if answer.status == 422 and (found := DUPLICATE.search(said)):
            message = f"LinkedIn refused it as a repeat of a recent post ({found[1]}). Change the text, or wait."
            return Duplicate(message, _posted(found[1]))
        return self._failure(answer, QUOTA_WAIT)


def _person(credential: Credential) -> str:
    return f"urn:li:person:{credential.account_id}"


def _posted(urn: str) -> Posted:
    return Posted(id=word(urn), url=f"https://www.linkedin.com/feed/update/{quote(urn, safe=':')}/", at=clock.now())


def _slug(name: str) -> str:
    plain = "".join(each for each in unicodedata.normalize("NFKD", name.lower()) if not unicodedata.combining(each))
    return "-".join(re.findall(r"\w+", unicodedata.normalize("NFC", plain)))[:50] or "member"


def _expiry(written: str) -> datetime | None:
    if not written:
        return None
    with suppress(ValueError):
        at = datetime.fromisoformat(written)
        if clock.now() < (at := at if at.tzinfo else at.replace(tzinfo=UTC)) <= clock.now() + timedelta(days=366):
            return at
    raise InputError([Problem("expires", "must be a day in the coming year, written as YYYY-MM-DD")])


CLIENT = LinkedIn
