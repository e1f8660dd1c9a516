"""A post that is still being written, as each platform would get it."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic import Field

from slotcast.accounts import directory
from slotcast.accounts.directory import Account
from slotcast.accounts.reach import Reach
from slotcast.checks.notes import address_notes, commentless, dollars
from slotcast.checks.posts import Entry
from slotcast.content.postable import Outlet
from slotcast.content.threads import split, threadless, why_no_thread
from slotcast.context import Context
from slotcast.schemas.parts import MOST_POSTS, PostPart
from slotcast.schemas.platforms import LIMITS, Platform
from slotcast.schemas.post import ORIGINAL, Attached, Post, Wording
from slotcast.schemas.problems import parsed
from slotcast.schemas.views import Sentence, View
from slotcast.store import automations

Kind = Literal["picture", "video"]
_USUAL_VIDEO = {"seconds": 10, "width": 1080, "height": 1920}  # its real measures are checked when it is saved


class Length(View):
    platform: str
    length: int
    limit: int


class ShownPost(View):
    text: str
    length: int
    limit: int
    files: int = Field(description="How many of the files it shows. They keep their order")


class Preview(View):
    platform: Platform
    name: str
    accounts: list[str]
    posts: list[ShownPost]
    first_comment: str | None = Field(description="None if it is left out here")
    faults: list[str] = Field(description="Why saving would refuse it")
    notes: list[Sentence]
    split: list[str] | None = Field(description="A thread that would fit, if the text is too long and one can go here")


def lengths(ctx: Context, text: str, names: Sequence[str], media: bool, video: bool) -> list[Length]:
    outlets = [_strictest(platform, targets) for platform, targets in _by_platform(ctx, names).items()]
    return [
        Length(platform=each.name, length=each.length(text.strip()), limit=each.room(media=media, video=video))
        for each in outlets
    ]


def previews(
    ctx: Context, words: Mapping[str, Any], names: Sequence[str], kinds: Sequence[Sequence[Kind]], next_slot: str | None
) -> list[Preview]:
    """`kinds` has the files of each post of the thread."""
    if next_slot and not names:
        with ctx.db.connect() as conn:
            Reach(conn, ctx).require_automation(next_slot)
            names = automations.get(conn, ctx.owner, next_slot).automation.accounts
    first, *replies = map(_standing_for, kinds or [[]])
    post = Post.model_construct(**dict(parsed(Wording, words)), accounts=list(names))
    entry = Entry("", post, first.model_copy(update={"replies": replies}), None, draft=True)
    return [_preview(ctx, entry, platform, targets) for platform, targets in _by_platform(ctx, names).items()]


def _standing_for(kinds: Sequence[Kind]) -> Attached:
    if "video" in kinds:
        return Attached.model_validate({"video": "video", **_USUAL_VIDEO})
    return Attached(images={ORIGINAL: list(kinds)})


def _by_platform(ctx: Context, names: Sequence[str]) -> dict[Platform, list[Account]]:
    with ctx.db.connect() as conn:
        targets = Reach(conn, ctx).among(directory.load(conn, ctx.owner).resolve(names))
    return {platform: own for platform in LIMITS if (own := [each for each in targets if each.platform == platform])}


def _strictest(platform: Platform, targets: Sequence[Account]) -> Outlet:
    return min((Outlet(platform, each.limits) for each in targets), key=Outlet.room)


def _preview(ctx: Context, entry: Entry, platform: Platform, targets: Sequence[Account]) -> Preview:
    outlets = {outlet: entry.parts_for(outlet) for outlet in (Outlet(platform, each.limits) for each in targets)}
    outlet = _strictest(platform, targets)
    parts = outlets[outlet]
    posts = [_shown(outlet, part) for part in parts if not part.first_comment]
    notes = [note for each, own in outlets.items() for note in address_notes(ctx, each, own)]
    if stuck := threadless(entry.content, targets):
        notes.append(f"{why_no_thread(stuck)} Word it as one post here, or it all stays a draft.")
    if entry.post.first_comment and (without := commentless(targets)):
        notes.append(f"The first comment is left out for {', '.join(each.name for each in without)}.")
    if cost := outlet.cost(parts):
        notes.append(f"{outlet.name} bills {dollars(cost)} for this.")
    too_long = any(post.length > post.limit for post in posts) and all(each.takes_threads for each in outlets)
    thread = [cut for post in posts for cut in split(post.text, outlet.length, post.limit) or [""]] if too_long else []
    return Preview(
        platform=platform,
        name=outlet.name,
        accounts=[each.name for each in targets],
        posts=posts,
        first_comment=parts[-1].text if parts[-1].first_comment else None,
        faults=list(dict.fromkeys(flaw.message for each, own in outlets.items() for flaw in each.flaws(own))),
        notes=list(dict.fromkeys(notes)),
        split=thread if 0 < len(thread) <= MOST_POSTS else None,
    )


def _shown(outlet: Outlet, part: PostPart) -> ShownPost:
    limit = outlet.room(media=bool(part.media), video=any(each.clip for each in part.media))
    return ShownPost(text=part.text, length=outlet.length(part.text), limit=limit, files=len(part.media))
