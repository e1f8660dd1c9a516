"""Bringing much into an empty install."""

import io
import json

from PIL import Image

from benchmarks.harness import check, install, seconds
from benchmarks.reads import daily
from benchmarks.wide.stage import slotcast
from slotcast.actions import automation_list, collections
from slotcast.render.samples import sample_photos


def applying(url: str | None) -> float:
    with install(url) as ctx:
        (ctx.settings.slotcast_home / "many.json").write_text(json.dumps(list(map(daily, range(10_000)))))
        took = seconds(slotcast(ctx, ["automation", "apply", "many.json"]).communicate)
        check(len(automation_list.page(ctx)) == 10_000, "automations were lost")
    return took


def importing(url: str | None) -> float:
    photo = io.BytesIO()
    Image.open(io.BytesIO(sample_photos(1)[0])).resize((1500, 2000)).save(photo, "JPEG", quality=90)
    with install(url) as ctx:
        (folder := ctx.settings.slotcast_home / "photos").mkdir()
        for number in range(1000):  # bytes after the picture's end make each file a new one
            (folder / f"{number}.jpg").write_bytes(photo.getvalue() + str(number).encode())
        took = seconds(slotcast(ctx, ["collection", "add", "many", "photos"]).communicate)
        check([each.images for each in collections.list_collections(ctx)] == [1000], "photos were lost")
    return took
