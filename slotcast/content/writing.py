"""Model-written copy. Only an answer that passes every check is saved."""

import json
import random
from collections.abc import Iterator, Sequence
from itertools import combinations

from slotcast.content import pool, repeats, uses
from slotcast.content.answers import Unfit
from slotcast.content.asking import ask
from slotcast.content.briefs import Answer, Brief, SlideshowBrief, TextBrief
from slotcast.content.checks import chatter_faults, in_quotes, pointer_faults, unsupported, wording_faults
from slotcast.content.likeness import plain
from slotcast.content.model import Copy, RunContent
from slotcast.content.prompting import prompt, quotes_prompt
from slotcast.content.work import Work
from slotcast.schemas.platforms import LIMITS
from slotcast.support import clock

RECENT = 25  # openings that the model is shown, to steer away from
ARTICLE_FORMATS = ("what is new in it, and why that matters to these readers", "its most useful point, put to work")


def written(work: Work, content: RunContent) -> RunContent:
    automation = work.automation
    kind = SlideshowBrief if automation.kind == "slideshow" else TextBrief
    brief: Brief = kind(work, content.source)
    brief.require_possible()
    holder = work.ctx.owner, work.run_id, automation

    def accept(answer: Answer) -> RunContent:
        copy = brief.copy(answer)
        if faults := list(_wording_faults(brief, answer, copy)) or list(brief.faults(answer, copy)):
            raise Unfit(faults)
        done = content.but(**copy.words(), review_reasons=[*content.review_reasons, *_review_reasons(brief, answer)])
        began = clock.now()
        with work.ctx.db.connect() as conn:
            _require_new(repeats.repeat_of(conn, *holder, done, work.when, work.tentative))
        with work.choice() as conn:
            _require_new(repeats.repeat_of(conn, *holder, done, work.when, work.tentative, checked_at=began))
            uses.reserve(conn, *holder, done, work.when, work.tentative, work.account)
            work.save(conn, done)
        return done

    values = _values(work, brief)
    question = prompt(work, brief.prompt, values)
    if brief.article:  # as JSON, which its text cannot break out of, and never in the system message
        article = json.dumps(brief.article.model_dump(include={"title", "summary"}), ensure_ascii=False)
        question += "\n\n" + prompt(work, "article", {"article": article})
    return ask(work, question, brief.fields, accept, system=prompt(work, "voice", values))


def _require_new(earlier: str | None) -> None:
    if earlier:
        raise Unfit([f"it is too close to the earlier post {earlier[:120]!r}; take another subject and hook"])


def _values(work: Work, brief: Brief) -> dict[str, object]:
    """What a prompt can use."""
    settings = work.automation.content
    with work.ctx.db.connect() as conn:
        recent = [
            line[:140] for line in repeats.recent_openings(conn, work.ctx.owner, work.automation, work.when, RECENT)
        ]
    lots = random.Random(f"{work.run_id}{work.when}{recent[:1]}")
    guides = {"audience", "tone", "voice_samples", "language", "banned_phrases", "facts", "call_to_action"}
    return {
        **settings.model_dump(include=guides),
        **pool.date_words(pool.local_time(work.automation, work.when).date()),
        **brief.values(),
        "topic": _topic(brief, lots),
        "format": lots.choice(settings.formats or _formats(brief)),
        "from_feed": brief.article is not None,
        "hook": brief.hook,
        "platforms": [LIMITS[platform].name for platform in brief.platforms],
        "recent": recent,
    }


def _topic(brief: Brief, lots: random.Random) -> str:
    if brief.article:
        return "the article below"
    if brief.angle:
        return f"{brief.angle.text} (within the theme: {brief.angle.theme})"
    topics = brief.settings.weighted_topics
    return lots.choices(topics, [each.weight for each in topics])[0].topic


def _formats(brief: Brief) -> Sequence[str]:
    if brief.angle:
        return ["whatever shape makes that point best"]
    return ARTICLE_FORMATS if brief.article else brief.formats


def _lines(answer: Answer) -> dict[str, str]:
    """Everything that the model wrote, by the name of its place."""
    lines = {name: value for name, value in answer.items() if isinstance(value, str)}
    lists = {name: value for name, value in answer.items() if name not in lines}
    return lines | {f"{name}[{index}]": text for name, texts in lists.items() for index, text in enumerate(texts)}


def _wording_faults(brief: Brief, answer: Answer, copy: Copy) -> Iterator[str]:
    # A weak model hands the instructions back as if they were the post.
    asked = {plain(field.get("items", field)["description"].partition(",")[0]) for field in brief.fields.values()}
    topics = {plain(each.topic) for each in brief.settings.weighted_topics}
    for field, text in _lines(answer).items():
        if field.startswith(("posts", "body")) and plain(text) in topics:
            yield f"{field} only repeats the topic; say something about it"
        yield from wording_faults(field, text, brief.settings.banned_phrases)
        own = text.removeprefix(brief.hook or "").strip()
        yield from chatter_faults(field, own)
        # Among plain slides, one in quotes is a saying or a myth.
        if in_quotes(own) and (not field.startswith("body") or all(map(in_quotes, answer["body"]))):
            yield f"{field} is wrapped in quotation marks; leave them out"
        if brief.article:
            yield from pointer_faults(field, text)
        if plain(text.partition(",")[0]) in asked or quotes_prompt(text):
            yield f"{field} repeats the instructions; write the real words"
        if field.startswith(("posts", "caption")) and text.endswith((",", "，", "،")):
            yield f"{field} stops in the middle of a sentence"
    for one, other in combinations(copy.parts, 2):
        if plain(one) == plain(other):
            yield f"{one[:80]!r} appears twice; make each point a new one"


def _review_reasons(brief: Brief, answer: Answer) -> list[str]:
    settings = brief.settings
    year = pool.local_time(brief.work.automation, brief.work.when).year
    given = [*settings.facts, *(each.topic for each in settings.weighted_topics), str(year)]
    given += filter(None, [brief.hook, settings.closing, settings.first_comment])
    given += [brief.article.title, brief.article.summary] if brief.article else []
    lines = [text for field, text in _lines(answer).items() if not field.startswith("hashtags")]
    return unsupported(lines, given, counts=[len(answer["body"])] if "body" in answer else [])
