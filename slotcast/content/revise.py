"""What is left of a run's content after its automation, or a person, changes something."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from slotcast.content.library import shows_pictures
from slotcast.content.model import Copy, RunContent, SentBack, Step, Turn, digest, version_of
from slotcast.content.pool import is_listed, script_for
from slotcast.content.turns import in_turn
from slotcast.schemas.automation import Automation
from slotcast.schemas.content import Script
from slotcast.schemas.look import SlideLook
from slotcast.schemas.platforms import Platform
from slotcast.schemas.problems import parsed, problems_of
from slotcast.support.errors import ConflictError, InputError, Problem

MOST_VERSIONS = 20
OUTLIVED = "What it was made from has changed in its automation. Approve it as it is, or regenerate it."


def basis_of(automation: Automation, turn: Turn | None = None) -> dict[Step, str]:
    """For each step, a digest of the settings that shape it. The run's own source is checked apart."""
    automation = in_turn(automation, turn or Turn())
    content = automation.content
    apart = {"hooks": [], "variables": {}, "feeds": [], "themes": [], "favour_best_hooks": False}
    topic = content.model_copy(update=apart | {"reuse_hooks_after_days": None})
    return {
        "copy": digest([automation.kind, None if content.scripts else topic]),
        "translation": digest(automation.translate),
        "photos": digest([automation.images, automation.images and automation.look.grid]),
        "slides": digest(shows_pictures(automation) and automation.look),
        "video": digest(automation.video),
    }


def revised(content: RunContent, automation: Automation) -> RunContent:
    """The part of the content that still holds under this version of the automation."""
    now = basis_of(automation, content.turn)
    changed = {step for step, basis in content.basis.items() if basis != now[step]}
    unlisted = content.source and not is_listed(automation, content.source)
    if content.kept and suits(content, automation):
        changed -= {"copy", "translation"}
        if unlisted and not content.outlived:  # a price or a claim may have been corrected there
            content = content.but(outlived=True, review_reasons=[*content.review_reasons, OUTLIVED])
    elif "copy" in changed or unlisted:
        return afresh(content)
    script = content.source and content.slides and script_for(automation, content.source.key)
    if script and script.looks != content.script_looks:
        content = without_slides(content).but(script_looks=script.looks)
    script = content.source and content.posts and script_for(automation, content.source.key)
    if script and script.pictures != content.pictures and script.posts == (content.original or content).posts:
        content = content.but(pictures=script.pictures, finished=False)
    if "translation" in changed:
        content = _with_words(content, content.original or content).but(original=None, translated_alts={})
    if "photos" in changed:
        content = _with_only_swapped_photos(content)
    if "slides" in changed:
        content = without_slides(content)
    if "video" in changed:
        content = _without_video(content)
    return content.but(finished=False, basis=now) if changed else content


def suits(content: RunContent, automation: Automation) -> bool:
    """Whether the words are of the automation's kind, slides or posts."""
    return bool(content.slides) == (automation.kind == "slideshow")


def afresh(content: RunContent) -> RunContent:
    """No words, but the memory of those that there were."""
    return in_place_of(content, RunContent(passed_over=content.passed_over))


def in_place_of(old: RunContent, new: RunContent) -> RunContent:
    """The new content, with the old among its earlier versions. Those that no person touched are forgotten first."""
    last = [without_slides(old).but(earlier=[], passed_over=[], review_reasons=[], sent_back=None)] if old.parts else []
    by_version = {version_of(each): each for each in [*last, *old.earlier]}
    earlier = [each for version, each in by_version.items() if version != version_of(new)]
    if len(earlier) > MOST_VERSIONS:
        earlier.remove(next((each for each in earlier[:0:-1] if not each.kept), earlier[-1]))
    return new.but(earlier=earlier)


def with_text(
    content: RunContent,
    *,
    slides: Sequence[str] | None = None,
    caption: str | None = None,
    title: str | None = None,
    posts: Sequence[str] | None = None,
) -> RunContent:
    """The content with a person's own words. None leaves a part as it is; an empty title or post is removed."""
    if not content.parts:
        raise ConflictError("This run has no text yet. Edit it once it has been generated.")
    given = {"slides": slides, "caption": caption, "title": title, "posts": posts}
    changes = {name: value for name, value in given.items() if value is not None}
    own = ("slides", "caption", "title") if content.slides else ("posts",)
    if foreign := [name for name in changes if name not in own]:
        raise InputError(Problem(name, f"is not part of this post, which has {', '.join(own)}") for name in foreign)
    if posts and len(posts) > 1:
        changes["posts"] = [post for post in posts if post.strip()]
        place = {old: new for new, old in enumerate((at for at, post in enumerate(posts, 1) if post.strip()), 1)}
        moved = [each.model_copy(update={"post": place[each.post]}) for each in content.pictures if each.post in place]
        content = content.but(pictures=moved)
    words: dict[str, Any] = content.words() | changes
    script = parsed(Script, words | {"title": (words["title"] or "").strip() or None})
    if not (script.slides or script.posts):
        raise InputError([Problem(own[0], "is empty; give at least one")])
    return _with_words(content, Copy.of(script))


def with_own_wording(content: RunContent, platform: Platform, posts: Sequence[str]) -> RunContent:
    """The content with one platform's own post or thread. With no words, the platform gets the common ones."""
    if content.slides:
        raise InputError([Problem("posts_for", "is for text posts; a slideshow has one caption")])
    try:
        own = Script.model_validate({"posts": [post for post in posts if post.strip()]}).posts
    except ValidationError as failure:
        name = f"posts_for.{platform}"
        raise InputError(replace(e, field=e.field.replace("posts", name)) for e in problems_of(failure, "")) from None
    return content.but(posts_for={name: each for name, each in (content.posts_for | {platform: own}).items() if each})


def with_comment(content: RunContent, sent_back: SentBack | None, reason: str) -> RunContent:
    """The content with a reviewer's comment, or with none. `reason` takes the place of the last comment's."""
    others = [each for each in content.review_reasons if not (content.sent_back and each == content.sent_back.text)]
    return content.but(sent_back=sent_back, review_reasons=list(dict.fromkeys([*others, reason])))


def with_photo(content: RunContent, slide_index: int, image: str, cell: int = 0) -> RunContent:
    """The content with another photo, by its image id, on one slide (from 0) and one cell of its grid."""
    if not (content.photos or content.slides):
        raise ConflictError("This run shows no photos. Give its automation a collection under `images`.")
    photos = [list(cells) for cells in content.photos] + [[] for _ in content.slides[len(content.photos) :]]
    if not (0 <= slide_index < len(photos) and 0 <= cell < max(1, len(photos[slide_index]))):
        raise InputError([Problem("slide", f"no such photo; the run has {len(photos)} slides")])
    photos[slide_index][cell : cell + 1] = [image]
    if photos == content.photos:
        return content
    swapped = [each for each in photos[slide_index] if each in (image, *content.swapped.get(slide_index, ()))]
    return without_slides(content).but(photos=photos, swapped=content.swapped | {slide_index: swapped})


def with_look(content: RunContent, slide: int, changes: Mapping[str, object]) -> RunContent:
    """The content with other settings on one slide (from 0). An empty value takes a setting back."""
    if not 0 <= slide < len(content.slides):
        raise InputError([Problem("looks", f"no such slide; the run has {len(content.slides)}")])
    wanted = content.looks.get(slide, SlideLook()).model_dump() | {key: value or None for key, value in changes.items()}
    try:
        looks = content.looks | {slide: SlideLook.model_validate(wanted)}
    except ValidationError as failure:
        raise InputError(replace(each, field=f"looks[{slide}].{each.field}") for each in problems_of(failure)) from None
    looks = {at: look for at, look in looks.items() if look != SlideLook()}
    return content if looks == content.looks else without_slides(content).but(looks=looks)


def without_copy(content: RunContent) -> RunContent:
    """A fresh start for Regenerate, which remembers the script or hook that was turned down."""
    last = [content.source.key] if content.source else []
    return afresh(content).but(passed_over=[key for key in content.passed_over if key not in last] + last)


def _with_words(content: RunContent, copy: Copy) -> RunContent:
    if copy.slides != content.slides:
        content = without_slides(content)
    if len(copy.slides) != len(content.slides):
        # The last photo was chosen for the last slide; the missing ones are chosen afresh.
        content = content.but(photos=content.photos[: min(len(copy.slides), len(content.slides)) - 1])
    return content.but(**copy.words())


def _with_only_swapped_photos(content: RunContent) -> RunContent:
    """The others are to be chosen again."""
    photos = [
        [each for each in cells if each in content.swapped.get(at, ())] for at, cells in enumerate(content.photos)
    ]
    pinned = {at: name for at, name in content.pinned.items() if any(photos[at : at + 1])}
    return without_slides(content).but(photos=photos if any(photos) else [], pinned=pinned)


def without_slides(content: RunContent) -> RunContent:
    return _without_video(content).but(slide_files={}, candidates={})


def _without_video(content: RunContent) -> RunContent:
    return content.but(video_files={}, rendi_jobs={}, finished=False)
