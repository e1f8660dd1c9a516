"""Setting the demo up."""

from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

import yaml

from slotcast.actions import automations, collections
from slotcast.context import Context, open_context
from slotcast.render.samples import sample_photos
from slotcast.sandbox import Sandbox
from slotcast.schemas.automation import Automation, parse_automation
from slotcast.schemas.zones import load_zone
from slotcast.support import clock
from slotcast.support.functions import load_functions
from slotcast.support.settings import Settings

MINUTES_AHEAD = {"sleep-tips": 20, "coffee-notes": 25, "founder-posts": 9}  # each inside its generation lead


def open_demo(home: Path, sandbox: Sandbox) -> Context:
    """Built without reading the environment, so that no real key or database can get in."""
    values: dict[str, Any] = {name.lower(): value for name, value in sandbox.env.items()}
    return open_context(Settings.model_construct(None, slotcast_home=home, **values), load_functions(None))


def set_up(ctx: Context) -> None:
    photos = [(f"dusk-{number}.jpg", photo) for number, photo in enumerate(sample_photos(6), 1)]
    collections.add_images(ctx, "dusk", photos)
    automations.apply(ctx, read_automations("automations.yaml", MINUTES_AHEAD))


def read_automations(file: str, minutes_ahead: Mapping[str, int], weekly: bool = False) -> list[Automation]:
    """All live. Those in `minutes_ahead` get one posting time, that far from now."""
    documents = yaml.safe_load(Path(__file__).with_name(file).read_bytes())
    for document in documents:
        if minutes := minutes_ahead.get(document["id"]):
            schedule = document["schedule"]
            slot = (clock.now() + timedelta(minutes=minutes)).astimezone(load_zone(schedule["timezone"]))
            schedule["posting_times"] = [{"time": f"{slot:%H:%M}", "days": f"{slot:%a}" if weekly else "daily"}]
    return [parse_automation(document | {"status": "live"}) for document in documents]
