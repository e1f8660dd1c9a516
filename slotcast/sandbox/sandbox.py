"""Every stand-in behind one loopback address."""

from fnmatch import fnmatchcase
from types import EllipsisType
from typing import Self, cast

from slotcast.sandbox.deepl import DeepLSandbox
from slotcast.sandbox.faults import Fault, Status
from slotcast.sandbox.mail import MailSandbox
from slotcast.sandbox.networks import stand_ins
from slotcast.sandbox.networks.linkedin import LinkedInStandIn
from slotcast.sandbox.openrouter import OpenRouterSandbox
from slotcast.sandbox.pexels import PexelsSandbox
from slotcast.sandbox.postfast import PostFastSandbox
from slotcast.sandbox.rendi import RendiSandbox
from slotcast.sandbox.server import Server
from slotcast.sandbox.telegram import TelegramSandbox
from slotcast.sandbox.wire import Request, StandIn


class Sandbox:
    """`postfast`, `telegram`, `openrouter`, `deepl`, `pexels`, `rendi`, `mail` and `networks[platform]` are the
    stand-ins. Each one's docstring says what a test can read and set, and names its routes for `fail` and `calls`."""

    def __init__(self, port: int = 0, *, keep_uploads: bool = True) -> None:
        """Without `keep_uploads`, PostFast media is checked and then forgotten, for long runs."""
        self._server = Server(port)
        self.url = self._server.url
        self.postfast = PostFastSandbox(self.url, keep_uploads)
        self.telegram = TelegramSandbox(self.url, self._server.closing)
        self.openrouter = OpenRouterSandbox(self.url, self._server.closing)
        self.deepl = DeepLSandbox(self.url)
        self.pexels = PexelsSandbox(self.url)
        self.rendi = RendiSandbox(self.url, self._server.closing)
        self.networks = stand_ins(self.url)
        self.linkedin = cast(LinkedInStandIn, self.networks["linkedin"])
        self.mail = MailSandbox()
        services: list[StandIn] = [self.postfast, self.telegram, self.openrouter, self.deepl, self.pexels, self.rendi]
        services += self.networks.values()
        self._server.routes = [(service, route) for service in services for route in service.routes()]

    def __enter__(self) -> Self:
        self._server.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.stop()
        self.mail.stop()
        self.rendi.wait()
        if self._server.crashes:  # to the client, a failed callback looked like a dropped connection
            raise self._server.crashes.pop(0)

    @property
    def env(self) -> dict[str, str]:
        """The variables that point Slotcast here. E-mail is left off; `mail.env` turns it on."""
        return {
            "POSTFAST_API_KEY": self.postfast.key,
            "POSTFAST_API_URL": self.postfast.url,
            "TELEGRAM_BOT_TOKEN": self.telegram.token,
            "TELEGRAM_CHAT_ID": str(self.telegram.chat_id),
            "TELEGRAM_API_URL": self.telegram.url,
            "OPENROUTER_API_KEY": self.openrouter.key,
            "OPENROUTER_API_URL": self.openrouter.url,
            "DEEPL_KEY": self.deepl.key,
            "DEEPL_API_URL": self.deepl.url,
            "PEXELS_API_KEY": self.pexels.key,
            "PEXELS_API_URL": self.pexels.url,
            "RENDI_API_KEY": self.rendi.key,
            "RENDI_API_URL": self.rendi.url,
            **{name: value for network in self.networks.values() for name, value in network.env.items()},
        }

    def fail(
        self,
        route: str,
        fault: Fault | int,
        times: int | EllipsisType | None = ...,
        *,
        probability: float | None = None,
        seed: int = 0,
    ) -> None:
        """Break a route such as `postfast.create` or `postfast.*`. A bare number is a status.

        The fault strikes once, or `times` times. With `times=None` or a `probability` it lasts until `clear`.
        """
        self._routes(route)
        if isinstance(times, EllipsisType):
            times = 1 if probability is None else None
        fault = Status(fault) if isinstance(fault, int) else fault
        self._server.faults.add(route, fault, times, 1 if probability is None else probability, seed)

    def clear(self, route: str = "*") -> None:
        """Remove the faults that were set on these routes."""
        self._routes(route)
        self._server.faults.clear(route)

    def calls(self, route: str = "*") -> list[Request]:
        """The requests that arrived, refused and broken ones too, oldest first."""
        calls = [call for name in self._routes(route) for call in self._server.calls[name]]
        return sorted(calls, key=lambda call: call.number)

    def _routes(self, pattern: str) -> set[str]:
        known = {route.name for _, route in self._server.routes}
        if matching := {name for name in known if fnmatchcase(name, pattern)}:
            return matching
        raise ValueError(f"No sandbox route matches {pattern!r}. The routes are {', '.join(sorted(known))}.")
