"""What is left of a run's content after its automation, or a person, changes something."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from slotcast.content.library import shows_pictures
from slotcast.content.model import Copy, RunContent, Step, digest
from slotcast.content.pool import is_listed
from slotcast.schemas.automation import Automation
from slotcast.schemas.content import Script
from slotcast.schemas.problems import problems_of
from slotcast.support.errors import ConflictError, InputError, Problem


def basis_of(automation: Automation) -> dict[Step, str]:
    """For each step, a digest of the settings that shape it. The run's own source is checked apart."""
    content = automation.content
    apart = {"hooks": [], "variables": {}, "feeds": [], "themes": [], "favour_best_hooks": False}
    topic = content.model_copy(update=apart)
    return {
        "copy": digest([automation.kind, None if content.scripts else topic]),
        "translation": digest(automation.translate),
        "photos": digest([automation.images, automation.images and automation.look.grid]),
        "slides": digest(shows_pictures(automation) and automation.look),
        "video": digest(automation.video),
    }


def revised(content: RunContent, automation: Automation) -> RunContent:
    """The part of the content that still holds under this version of the automation."""
    now = basis_of(automation)
    changed = {step for step, basis in content.basis.items() if basis != now[step]}
    if "copy" in changed or (content.source and not is_listed(automation, content.source)):
        return RunContent(passed_over=content.passed_over)
    if "translation" in changed:
        content = _with_words(content, content.original or content).but(original=None)
    if "photos" in changed:
        content = _without_slides(content).but(photos=[])
    if "slides" in changed:
        content = _without_slides(content)
    if "video" in changed:
        content = _without_video(content)
    return content.but(finished=False, basis=now) if changed else content


def with_text(
    content: RunContent,
    *,
    slides: Sequence[str] | None = None,
    caption: str | None = None,
    title: str | None = None,
    posts: Sequence[str] | None = None,
) -> RunContent:
    """The content with a person's own words. None leaves a part as it is; an empty title removes it."""
    if not content.parts:
        raise ConflictError("This run has no text yet. Edit it once it has been generated.")
    given = {"slides": slides, "caption": caption, "title": title, "posts": posts}
    changes = {name: value for name, value in given.items() if value is not None}
    own = ("slides", "caption", "title") if content.slides else ("posts",)
    if foreign := [name for name in changes if name not in own]:
        raise InputError(Problem(name, f"is not part of this post, which has {', '.join(own)}") for name in foreign)
    words: dict[str, Any] = content.words() | changes
    try:
        script = Script.model_validate(words | {"title": (words["title"] or "").strip() or None})
    except ValidationError as failure:
        raise InputError(problems_of(failure, "")) from None
    if not (script.slides or script.posts):
        raise InputError([Problem(own[0], "is empty; give at least one")])
    return _with_words(content, Copy(**script.model_dump()))


def with_photo(content: RunContent, slide_index: int, image: str, cell: int = 0) -> RunContent:
    """The content with another photo, by its image id, on one slide (from 0) and one cell of its grid."""
    if not content.photos:
        raise ConflictError("This run shows no photos. Give its automation a collection under `images`.")
    if not (0 <= slide_index < len(content.photos) and 0 <= cell < len(content.photos[slide_index])):
        raise InputError([Problem("slide", f"no such photo; the run has {len(content.photos)} slides")])
    photos = [list(cells) for cells in content.photos]
    photos[slide_index][cell] = image
    return content if photos == content.photos else _without_slides(content).but(photos=photos)


def without_copy(content: RunContent) -> RunContent:
    """A fresh start for Regenerate, which remembers the script or hook that was turned down."""
    last = [content.source.key] if content.source else []
    return RunContent(passed_over=[key for key in content.passed_over if key not in last] + last)


def _with_words(content: RunContent, copy: Copy) -> RunContent:
    if copy.slides != content.slides:
        content = _without_slides(content)
    if len(copy.slides) != len(content.slides):
        # The last photo was chosen for the last slide; the missing ones are chosen afresh.
        content = content.but(photos=content.photos[: min(len(copy.slides), len(content.slides)) - 1])
    return content.but(**copy.words())


def _without_slides(content: RunContent) -> RunContent:
    return _without_video(content).but(slide_files={}, candidates={})


def _without_video(content: RunContent) -> RunContent:
    return content.but(video_files={}, rendi_jobs={}, finished=False)
