"""The networks that Slotcast posts to by itself. Importing this loads no HTTP or imaging code."""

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
