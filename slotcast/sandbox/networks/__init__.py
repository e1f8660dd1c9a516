"""A stand-in for each network that Slotcast posts to by itself: every module here that has a `STAND_IN`."""

from importlib import import_module
from pkgutil import iter_modules

from slotcast.sandbox.networks.base import NetworkStandIn


def stand_ins(root: str) -> dict[str, NetworkStandIn]:
    modules = (import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__))
    return {module.STAND_IN.platform: module.STAND_IN(root) for module in modules if hasattr(module, "STAND_IN")}
