"""Whether an account can take a post, part by part. Saving, the composer, Review and the worker all ask here."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from slotcast.schemas.parts import Attachment, PostPart
from slotcast.schemas.platforms import (
    LIMITS,
    OwnLimits,
    Platform,
    body_of,
    clip_faults,
    comment_faults,
    media_faults,
    text_faults,
    text_length,
    text_limit,
)

if TYPE_CHECKING:
    from slotcast.providers.networks.declaration import Network
    from slotcast.providers.networks.seam import Limits, Part

About = Literal["text", "media", "alt", "first_comment"]
_OF_TEXT = {"text", "empty", "text_bytes", "links", "hashtags", "mentions", "cashtags", "forbidden"}


class Flaw(NamedTuple):
    part: int  # from 0
    about: About
    message: str


class Outlet(NamedTuple):
    """The rules of an account: its network's if it is connected directly, or else PostFast's for its platform."""

    platform: Platform
    own: OwnLimits | None = None

    @property
    def name(self) -> str:
        return LIMITS[self.platform].name

    @property
    def takes_threads(self) -> bool:
        return bool(self.own and self.own.threads)

    @property
    def network(self) -> "Network":
        from slotcast.providers.networks import NETWORKS  # an install with only PostFast does without it

        return NETWORKS[self.platform]

    def length(self, text: str) -> int:
        if self.own:
            return self.network.count(text, _declared(self.own))
        return text_length(self.platform, body_of(self.platform, text))

    def room(self, *, media: bool = False, video: bool = False) -> int:
        return self.own.text if self.own else text_limit(self.platform, media=media, video=video)

    def cost(self, parts: Sequence[PostPart]) -> float:
        """The dollars that the network bills for it."""
        return self.network.cost([_outline(part, self.own) for part in parts]) if self.own else 0.0

    def flaws(self, parts: Sequence[PostPart]) -> list[Flaw]:
        """A thread that it cannot take is none, since that is left for a person to post."""
        found = self._direct_flaws(parts, self.own) if self.own else self._postfast_flaws(parts)
        thread = sum(not part.first_comment for part in parts) > 1
        return [
            flaw._replace(message=f"in post {flaw.part + 1}, {flaw.message}")
            if thread and flaw.about != "first_comment"
            else flaw
            for flaw in found
        ]

    def _direct_flaws(self, parts: Sequence[PostPart], own: OwnLimits) -> Iterator[Flaw]:
        for code, message, at in self.network.faults([_outline(part, own) for part in parts], _declared(own)):
            if parts[at].first_comment:
                yield Flaw(at, "first_comment", message)
            elif code != "threads":
                yield Flaw(at, "text" if code in _OF_TEXT else "alt" if code == "alt" else "media", message)

    def _postfast_flaws(self, parts: Sequence[PostPart]) -> Iterator[Flaw]:
        platform = self.platform
        for at, part in enumerate(parts):
            if part.first_comment:
                yield from (Flaw(at, "first_comment", fault) for fault in comment_faults(platform, part.text))
                continue
            clips = [each.clip for each in part.media if each.clip]
            images, video = len(part.media) - len(clips), bool(clips)
            words = text_faults(platform, part.text, media=images > 0, video=video)
            words += [] if part.text.strip() or part.media else ["the post is empty"]
            shown = media_faults(platform, images=images, video=video)
            shown += [fault for clip in clips for fault in clip_faults(platform, clip)]
            shown += ["a video has to be a post's only media"] if video and len(part.media) > 1 else []
            yield from (Flaw(at, "text", fault) for fault in words)
            yield from (Flaw(at, "media", fault) for fault in shown)


@lru_cache(maxsize=64)
def _declared(own: OwnLimits) -> "Limits":
    from slotcast.providers.networks.seam import Limits

    return Limits.model_validate_json(own.declared)


def _outline(part: PostPart, own: OwnLimits) -> "Part":
    """The part as its network would judge it, with no file behind its media."""
    from slotcast.providers.networks.seam import MEGABYTE, Media, Part

    def outline(file: Attachment) -> Media:
        size, seconds = (int(file.clip.megabytes * MEGABYTE), file.clip.seconds) if file.clip else (0, None)
        return Media(file.content_type, size, bytes, str, file.alt, seconds=seconds)

    return Part(part.text, tuple(map(outline, part.media)), part.first_comment, part.document(own.pages))
