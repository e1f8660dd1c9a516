"""The networks that Slotcast posts to by itself. Importing this loads no HTTP or imaging code.

To add one:

1. Write `NAME.py` here. Its `Network` declares the connect fields and steps, the limits, the prices and how long media
   lasts. Its `CLIENT` is a `Client` that fills in signing in, identifying, preparing, publishing and finding. It sends
   through `_send`, and imports no HTTP code.
2. Add its name to `_PLATFORMS`. A platform that is new to Slotcast also needs its limits in `schemas/platforms.py`.
3. Write `sandbox/networks/NAME.py`, whose `STAND_IN` is a `NetworkStandIn`. The sandbox finds it by itself.
4. Say in docs/networks.md how it posts once and what it was tested against, and run `make reference`.

Its commands, routes and form under Connect are made from the declaration, as are the sign-in and the app's keys in
Settings if it declares `oauth`. `pytest tests/networks` holds it to the same contract as the others.
"""

from importlib import import_module

from slotcast.providers.networks.client import Client, Options
from slotcast.providers.networks.declaration import Network

# Each is a module of this package with a `CLIENT`.
_PLATFORMS = [
    "linkedin",
    "bluesky",
    "mastodon",
    "x",
    "threads",
    "instagram",
]
_CLIENTS: dict[str, type[Client]] = {name: import_module(f"{__name__}.{name}").CLIENT for name in _PLATFORMS}
NETWORKS: dict[str, Network] = {name: client.network for name, client in _CLIENTS.items()}
# The variables of the owner's own apps, each with its label and where it comes from.
APP_KEYS = {
    variable: (f"{network.name} {what}", f"From your {network.name} app")
    for network in NETWORKS.values()
    if (app := network.oauth)
    for variable, what in ((app.id_variable, "client ID"), (app.secret_variable, "client secret"))
}


def client_for(platform: str, options: Options) -> Client:
    """Cheap: connections belong to the process, so make one for each piece of work."""
    return _CLIENTS[platform](options)
