"""How a post at PostFast fits a run with no record of it, for twins and after a restore, and which script it used."""

from datetime import datetime, timedelta
from enum import Enum
from functools import lru_cache
from itertools import islice

from sqlalchemy import Connection

from slotcast.content import history, pool
from slotcast.content.likeness import plain
from slotcast.content.model import Copy, RunContent, Source, content_of
from slotcast.content.revise import basis_of
from slotcast.content.uses import ENDLESS
from slotcast.context import Context
from slotcast.providers.postfast_shapes import Post
from slotcast.publish import lookup, timing
from slotcast.runs.planning import NewRun
from slotcast.runs.records import Run
from slotcast.schemas.automation import Automation
from slotcast.schemas.content import Script
from slotcast.store.tables import EPOCH
from slotcast.support import clock


class Evidence(Enum):
    """The best first. Only a restore, whose matches a person reviews, goes by the time alone."""

    TIME_AND_TEXT = "time and text"
    TIME_AND_SOURCE = "time and source"  # other words, which its automation could have given it
    TIME = "time"
    TEXT_LATE = "text, a little late"
    TEXT = "text"
    TIME_LATE = "time alone, a little late"

    @property
    def rank(self) -> int:
        return list(Evidence).index(self)


def words_of(run: Run | NewRun) -> str:
    return plain(content_of(run).text) if isinstance(run, Run) and run.content else ""


def earliest(run: Run) -> datetime:
    """A slot is not posted before its time, but a one-off post may be at any time after it was saved."""
    return (run.scheduled_for if run.slot and run.scheduled_for else run.created_at) - lookup.WINDOW


def latest(ctx: Context, run: Run | NewRun, automation: Automation) -> datetime:
    times = [run.scheduled_for or run.created_at, run.asked_at] if isinstance(run, Run) else [run.scheduled_for]
    late = timedelta(minutes=automation.max_late_minutes) + timing.margin(ctx.functions.worker)
    return max(filter(None, times)) + late + lookup.WINDOW


def evidence(ctx: Context, run: Run | NewRun, automation: Automation, post: Post) -> Evidence | None:
    at, due, written, one_off = post.scheduled_at, run.scheduled_for, words_of(run), run.automation_id is None
    if at is None or post.status == "DRAFT":
        return None
    is_script = not one_off and bool(scripts_saying(automation, post.content))
    same_text = plain(post.content) == written if written or one_off else is_script
    if one_off and not same_text:  # its words are known, so its time alone proves nothing
        return None
    exact = due is not None and lookup.same_second(due, at)
    begun = due is not None and due <= min(at, clock.now() + timing.margin(ctx.functions.worker))
    late = begun and at <= latest(ctx, run, automation)
    fits = {
        Evidence.TIME_AND_TEXT: exact and same_text,
        Evidence.TIME_AND_SOURCE: exact and (is_script or (run.slot is not None and automation.writes_anew)),
        Evidence.TIME: exact,
        Evidence.TEXT_LATE: late and same_text,
        Evidence.TEXT: bool(written) and same_text,
        Evidence.TIME_LATE: late,
    }
    return next(filter(fits.get, Evidence), None)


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
