"""Letting a model pick the photo that suits each slide, from descriptions that are made once per image."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from sqlalchemy import select, update

from slotcast.content import library
from slotcast.content.answers import Unfit, text_field
from slotcast.content.asking import ask
from slotcast.content.checks import wording_faults
from slotcast.content.model import RunContent
from slotcast.content.prompting import prompt
from slotcast.content.work import Work
from slotcast.render.photos import thumbnail
from slotcast.schemas.fields import Range
from slotcast.store.tables import images

CHOICE = 3  # candidates for each photo needed, from the front of the queue
THUMBNAIL_WIDTH = 384


def matched(work: Work, content: RunContent, wanted: Sequence[tuple[int, str]]) -> list[str]:
    """An image id for each of these pairs of a slide and a collection."""
    texts, slides = content.slides or content.posts[:1], [at for at, _ in wanted]
    offered = content.candidates or _reserve(work, content, Counter(name for _, name in wanted))
    candidates = [image for ids in offered.values() for image in ids]
    labels = {image: f"photo_{number}" for number, image in enumerate(candidates, 1)}
    cells = ["abcd"[slides[:index].count(at)] * (slides.count(at) > 1) for index, at in enumerate(slides)]
    places = {f"slide_{at + 1}{cell}": at for at, cell in zip(slides, cells, strict=True)}
    options = {
        field: {labels[image]: image for image in offered[name]}
        for field, (_, name) in zip(places, wanted, strict=True)
    }

    def accept(answer: dict[str, Any]) -> list[str]:
        chosen = [options[field][answer[field]] for field in places]
        # A photo that was picked twice gives way to an unpicked one, which costs less than asking again.
        for index, (_, name) in enumerate(wanted):
            if chosen[index] in chosen[:index]:
                chosen[index] = next((image for image in offered[name] if image not in chosen), chosen[index])
        return chosen

    described = _descriptions(work, candidates)
    values = {
        "slides": [{"field": field, "text": " ".join(texts[at].split())} for field, at in places.items()],
        "photos": [{"label": label, "description": described[image]} for image, label in labels.items()],
    }
    fields = {name: text_field(f"One of {', '.join(ids)}") | {"enum": list(ids)} for name, ids in options.items()}
    return ask(work, prompt(work, "match", values), fields, accept)


def _reserve(work: Work, content: RunContent, needs: Counter[str]) -> dict[str, list[str]]:
    """Mark the candidates as just used, so that a run working at the same time is offered other photos."""
    owner, shown = work.ctx.owner, {image for cells in content.photos for image in cells}
    with work.transaction() as conn:
        offered = {name: library.longest_unused(conn, owner, name, needs[name], CHOICE, shown) for name in needs}
        if not work.tentative:
            library.mark_used(conn, owner, [image for ids in offered.values() for image in ids])
        work.save(conn, content.but(candidates=offered))
    return offered


def _descriptions(work: Work, image_ids: list[str]) -> dict[str, str]:
    ctx = work.ctx
    mine = images.c.owner_id == ctx.owner
    with ctx.db.connect() as conn:
        query = select(images.c.id, images.c.description).where(mine, images.c.id.in_(image_ids))
        known = {image: description for image, description in conn.execute(query) if description}
    if not (missing := [image for image in image_ids if image not in known]):
        return known
    question = prompt(work, "describe", {})
    fields = {"description": text_field("What the photo shows", Range(min=10, max=30))}

    def describe(image: str) -> str:
        jpeg = thumbnail(ctx.media.get(library.image_key(ctx.owner, image)), THUMBNAIL_WIDTH)
        description = ask(work, question, fields, _description, image=jpeg)
        ctx.db.write(update(images).where(mine, images.c.id == image).values(description=description))
        return description

    with ThreadPoolExecutor(4) as describers:
        return known | dict(zip(missing, describers.map(describe, missing), strict=True))


def _description(answer: dict[str, Any]) -> str:
    text = " ".join(answer["description"].split())[:400]
    if faults := list(wording_faults("description", text, ())):
        raise Unfit(faults)
    return text
