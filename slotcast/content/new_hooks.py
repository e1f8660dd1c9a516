"""Hooks that the model writes in the manner of an automation's best."""

import logging
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any

from slotcast.content import favour, pool
from slotcast.content.answers import Unfit, list_field, text_field
from slotcast.content.asking import DEADLINE_SECONDS, ask
from slotcast.content.briefs import SlideshowBrief, TextBrief
from slotcast.content.checks import (
    chatter_faults,
    in_quotes,
    length_faults,
    pointer_faults,
    unsupported,
    wording_faults,
)
from slotcast.content.counts import promised
from slotcast.content.likeness import SAME_HOOK, nearest, plain
from slotcast.content.model import Source
from slotcast.content.prompting import prompt, quotes_prompt
from slotcast.content.work import Work
from slotcast.schemas.fields import Range
from slotcast.schemas.text_length import hashtags_in
from slotcast.support import clock
from slotcast.support.errors import PermanentError, SlotcastError

AT_ONCE = 3
MODELS, SHOWN = 3, 40  # hooks that the model is to learn from, and others that it is to keep away from
LONGEST = 200
TIME_NEEDED = timedelta(seconds=2 * DEADLINE_SECONDS)  # for these hooks, and then for the post

log = logging.getLogger(__name__)


def write_if_due(work: Work) -> None:
    """The post has hooks enough without them, so they may neither fail it nor make it late."""
    if work.tentative or work.when - clock.now() < TIME_NEEDED:
        return
    with work.transaction() as conn:
        due = favour.wants_new(conn, work.ctx.owner, work.automation)
    try:
        if due:
            write(work)
    except SlotcastError as error:
        log.warning("%s gets no new hooks today: %s", work.automation.id, error)


def write(work: Work) -> None:
    owner, automation, settings = work.ctx.owner, work.automation, work.automation.content
    past = work.ctx.db.call(favour.learnt, owner, automation)
    ranked, earlier = favour.best_first(automation, past), past.written
    best = [hook for hook, standing in ranked if standing.leads] or [hook for hook, _ in ranked] or settings.hooks
    models = [_filled(work, hook) for hook in best[:MODELS]]
    taken = [*(row.hook for row in earlier), *(_filled(work, hook) for hook in settings.hooks[: favour.MOST_WRITTEN])]

    def accept(answer: dict[str, Any]) -> list[str]:
        fit, faults = list[str](), list[str]()
        for index, hook in enumerate(answer["hooks"]):
            own = list(_faults(work, f"hooks[{index}]", hook, [*fit, *models, *taken]))
            faults += own
            fit += [] if own else [hook]
        if not fit:
            raise Unfit(faults)
        return fit

    values = settings.model_dump(include={"audience", "tone", "voice_samples", "language", "banned_phrases", "facts"})
    values |= {"topics": [each.topic for each in settings.weighted_topics], "best": models, "taken": taken[:SHOWN]}
    fields = {
        "hooks": list_field(text_field("One new opening line", settings.hook_words), Range(min=AT_ONCE, max=AT_ONCE))
    }
    hooks = ask(work, prompt(work, "hooks", values), fields, accept)
    with work.ctx.db.transaction() as conn:  # not the run's: they are paid for, even if it has been taken away
        favour.add(conn, owner, automation, hooks)


def _filled(work: Work, template: str) -> str:
    return next(pool.sources(pool.with_hook(work.automation, template), work.when)).hook or template


def _faults(work: Work, field: str, hook: str, taken: Sequence[str]) -> Iterator[str]:
    """A hook opens many posts and counts as the user's own line there, so a claim is refused, not sent to review."""
    settings = work.automation.content
    yield from wording_faults(field, hook, settings.banned_phrases)
    yield from chatter_faults(field, hook)
    yield from pointer_faults(field, hook)
    yield from length_faults(field, hook, settings.hook_words)
    if len(hook) > LONGEST or set(hook) & set("{}\n") or in_quotes(hook) or hashtags_in(hook) or quotes_prompt(hook):
        yield f"{field} must be one short line of your own, with no braces, hashtag or quotation marks around it"
    if (at := nearest(plain(hook), list(map(plain, taken)), SAME_HOOK)) is not None:
        yield f"{field} is too close to {taken[at]!r}"
    given = [*settings.facts, *(each.topic for each in settings.weighted_topics)]
    if unsupported([hook], given, counts=filter(None, [promised(hook)])):
        yield f"{field} holds a figure or claim that is not among the facts; leave it out"
    try:
        kind = SlideshowBrief if work.automation.kind == "slideshow" else TextBrief
        kind(work, Source(key="", hook=hook)).require_possible()
    except PermanentError:
        yield f"{field} does not fit the post; make it shorter, and promise fewer points"
