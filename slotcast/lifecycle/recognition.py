"""Which script or hook a post used, as far as its text shows."""

from datetime import datetime
from functools import lru_cache
from itertools import islice

from sqlalchemy import Connection

from slotcast.content import history, pool
from slotcast.content.likeness import plain
from slotcast.content.model import Copy, RunContent, Source
from slotcast.content.revise import basis_of
from slotcast.content.uses import ENDLESS
from slotcast.schemas.automation import Automation
from slotcast.schemas.content import Script
from slotcast.store.tables import EPOCH

_plain = lru_cache(maxsize=ENDLESS)(plain)  # every post is compared with every script


def scripts_saying(automation: Automation, text: str) -> list[Script]:
    said = plain(text)
    return [script for script in automation.content.scripts if _plain((script.posts or [script.caption])[0]) == said]


def content_from(
    conn: Connection, owner: str, run_id: str, automation: Automation, text: str, when: datetime
) -> RunContent:
    """The content that this text came from. Of several scripts that fit, it takes the one that was due next."""
    source, looks = None, {}
    if possible := _sources(automation, text, when):
        last_used = history.of_automation(conn, owner, automation).last_used(conn, run_id)
        source = min(possible, key=lambda source: last_used.get(source.key, EPOCH))
    if source and (script := pool.script_for(automation, source.key)):
        words, looks = Copy.of(script), script.looks
    else:
        words = Copy(posts=[text]) if automation.kind == "text" else Copy(caption=text)
    return RunContent(source=source, basis=basis_of(automation), script_looks=looks, **words.words())


def _sources(automation: Automation, text: str, when: datetime) -> list[Source]:
    if scripts := scripts_saying(automation, text):
        return [Source(key=pool.script_key(script)) for script in scripts]
    listed, said = list(islice(pool.sources(automation, when), ENDLESS)), plain(text)
    shown = [source for source in listed if source.hook and _plain(source.hook) in said]
    # A translation, or the caption under a slideshow's hook, cannot show it. They are taken in order, though.
    hidden = automation.translate or (automation.content.hooks and automation.kind == "slideshow")
    return shown or (listed if hidden else [])
