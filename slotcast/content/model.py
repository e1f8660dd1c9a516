"""What a run says and shows: the JSON in `runs.content`, saved after each step."""

from pydantic import BaseModel


class RunContent(BaseModel):
    slides: list[str] = []  # the text on each slide
    posts: list[str] = []  # one post, or several for a thread
    caption: str = ""
    title: str | None = None
    first_comment: str | None = None
    slide_files: dict[str, list[str]] = {}  # ratio -> media keys; for a text post, its image
    video_files: dict[str, str] = {}  # ratio -> media key
    review_reasons: list[str] = []  # why a person must see it first, even in auto mode

    @property
    def text(self) -> str:
        """The body of the post as the platform gets it."""
        return self.posts[0] if self.posts else self.caption
