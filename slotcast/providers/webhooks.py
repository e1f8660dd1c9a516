"""One message to a webhook, signed as Standard Webhooks says. No error shows the address, which may hold a secret."""

import os
from base64 import b64encode

import httpx
from standardwebhooks import Webhook

from slotcast.providers import fetch
from slotcast.support import clock
from slotcast.support.errors import InputError, Problem

SECONDS = 15.0
LONGEST_URL = 2000


def new_secret() -> str:
    return f"whsec_{b64encode(os.urandom(32)).decode()}"


def checked_site(url: str, *, allow_private: bool) -> str:
    """Refuses an address that cannot be sent to. Returns the end of its host name, since the start may be a secret."""
    try:
        address = httpx.URL(url)
        host = address.host
    except (httpx.InvalidURL, ValueError):
        raise _refusal("is not a valid address; copy it again from the receiver") from None
    if address.scheme not in {"https", "http"} or not host or len(url) > LONGEST_URL or len(url.split()) > 1:
        raise _refusal(f"must start with https://, and have no spaces and at most {LONGEST_URL:,} characters")
    if address.scheme == "http" and not allow_private:
        raise _refusal("must start with https://, since plain HTTP needs SLOTCAST_ALLOW_PRIVATE_URLS=1")
    try:
        fetch.check(url, allow_private=allow_private)
    except fetch.FetchError as error:
        raise _refusal(f"cannot be used: {error}") from None
    return host if host[-1].isdigit() else ".".join(host.split(".")[-2:])


def send(url: str, secret: str, message_id: str, body: str, *, allow_private: bool) -> None:
    """Raises FetchError unless the receiver answers 2xx."""
    now, address = clock.now(), httpx.URL(url)
    headers = {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(message_id, now, body),
    }
    if address.userinfo:
        headers["Authorization"] = f"Basic {b64encode(f'{address.username}:{address.password}'.encode()).decode()}"
    try:
        fetch.post(url, headers, body.encode(), allow_private=allow_private, seconds=SECONDS)
    except fetch.FetchError as error:  # a fault in a certificate names the host
        raise fetch.FetchError(str(error).replace(f"'{address.raw_host.decode()}'", "its host")) from None


def _refusal(message: str) -> InputError:
    return InputError([Problem("url", message)])
