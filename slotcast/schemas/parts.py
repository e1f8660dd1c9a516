"""A post as one account gets it: one part, or several for a thread, and then perhaps a first comment."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from slotcast.schemas.clips import Clip

MOST_POSTS = 50  # in a thread


class Attachment(BaseModel):
    """A JPEG in the media store, or with `clip` an MP4."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    key: str
    alt: str = ""
    clip: Clip | None = None

    @property
    def content_type(self) -> str:
        return "video/mp4" if self.clip else "image/jpeg"


class PostPart(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    text: str
    media: tuple[Attachment, ...] = ()
    first_comment: bool = False
    slideshow: str | None = None  # its title, if the pictures are slides
    options: dict[str, Any] = {}  # the platform's own, on a post's first part

    def document(self, pages: int) -> str | None:
        """Its title as a PDF, if it goes as one to an account that takes so many pages."""
        return self.slideshow if pages and len(self.media) > 1 else None
