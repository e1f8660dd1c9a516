"""The repeat check against a year of posts, three a day on each of 18 accounts, and of 180."""

import random
import sys
import time
from datetime import timedelta
from statistics import median

from sqlalchemy import insert

from benchmarks.harness import check, install, seconds
from slotcast.content import repeats
from slotcast.content.likeness import plain
from slotcast.content.model import RunContent
from slotcast.sandbox.writer import Writer
from slotcast.schemas.automation import parse_automation
from slotcast.store.tables import uses
from slotcast.store.tables.sources import use_accounts
from slotcast.support import clock

SLIDES = {"type": "array", "items": {"type": "string"}, "minItems": 8, "maxItems": 8}


def measure(url: str | None, accounts: int) -> None:
    names, writer, now = [f"tiktok:@a{number}" for number in range(accounts)], Writer(random.Random(1)), clock.now()
    lines = [line for _ in range(2_000) for line in writer.write(SLIDES)]
    rng, schedule = random.Random(2), {"timezone": "UTC", "posting_times": [{"time": "09:00"}]}
    automation = parse_automation(
        {"id": "tips", "accounts": names, "schedule": schedule, "content": {"topic": "Sleep"}}
    )
    plains, oldest = dict(zip(lines, map(plain, lines), strict=True)), []
    with install(url) as ctx:
        for slot in range(3 * 365):
            at, posts = now - timedelta(hours=8 * (slot + 1)), [rng.sample(lines, 8) for _ in names]
            own = [{"owner_id": ctx.owner, "automation_id": "tips", "run_id": f"{slot}{name}"} for name in names]
            texts = [{"text": "\n".join(post), "plain": " ".join(map(plains.get, post))} for post in posts]
            when, oldest = {"used_at": at, "reserved_at": at, "tentative": False}, posts[0]
            with ctx.db.transaction() as conn:
                conn.execute(insert(uses), [use | text | when for use, text in zip(own, texts, strict=True)])
                conn.execute(
                    insert(use_accounts), [use | {"account": name} for use, name in zip(own, names, strict=True)]
                )

        def repeat(slides: list[str], checked_at=None) -> str | None:
            content = RunContent(slides=slides, source={"key": "key", "hook": "A listed hook"})
            with ctx.db.connect() as conn:
                return repeats.repeat_of(conn, ctx.owner, "run", automation, content, now, False, checked_at)

        fresh = writer.write(SLIDES)
        check(repeat([*oldest[:-1], fresh[0]]) and not repeat(fresh), "only the year-old post is a repeat")
        whole, locked = (median(seconds(lambda at=at: repeat(fresh, at)) for _ in range(3)) for at in (None, now))
        began = time.process_time()
        repeat(fresh)
        busy = time.process_time() - began
    print(f"{3 * 365 * accounts:,}: {whole * 1000:,.0f} ms ({busy * 1000:,.0f} busy), {locked * 1000:.0f} ms locked")


def main(url: str | None = None) -> None:
    for accounts in (18, 180) if url is None else (180,):
        measure(url, accounts)


if __name__ == "__main__":
    main(*sys.argv[1:])
