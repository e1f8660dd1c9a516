"""Setting the demo up."""

from datetime import timedelta
from pathlib import Path

from ruamel.yaml import YAML

from slotcast import clock
from slotcast.actions import automations, collections
from slotcast.context import Context, open_context
from slotcast.functions import load_functions
from slotcast.render.samples import sample_photos
from slotcast.sandbox import Sandbox
from slotcast.schemas.automation import parse_automation
from slotcast.schemas.zones import load_zone
from slotcast.settings import Settings

MINUTES_AHEAD = {"sleep-tips": 20, "coffee-notes": 25, "founder-posts": 9}  # each inside its generation lead


def open_demo(home: Path, sandbox: Sandbox) -> Context:
    """Built without reading the environment, so that no real key or database can get in."""
    values = {name.lower(): value for name, value in sandbox.env.items()}
    return open_context(Settings.model_construct(None, slotcast_home=home, **values), load_functions(None))


def set_up(ctx: Context) -> None:
    photos = [(f"dusk-{number}.jpg", photo) for number, photo in enumerate(sample_photos(6), 1)]
    collections.add_images(ctx, "dusk", photos)
    documents = YAML(typ="safe").load(Path(__file__).with_name("automations.yaml"))
    for document in documents:
        schedule = document["schedule"]
        slot = clock.now() + timedelta(minutes=MINUTES_AHEAD[document["id"]])
        schedule["posting_times"] = [{"time": f"{slot.astimezone(load_zone(schedule['timezone'])):%H:%M}"}]
    automations.apply(ctx, [parse_automation(document | {"status": "live"}) for document in documents])
