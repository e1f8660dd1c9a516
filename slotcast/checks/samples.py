"""What an automation's runs will hold, as far as can be told before any is made."""

from collections.abc import Iterator

from slotcast.content.model import Copy, RunContent
from slotcast.schemas.automation import Automation

_LINK = "https://example.com/article"


def samples_of(automation: Automation) -> Iterator[tuple[str, RunContent]]:
    """Each script with its field, or else the largest post that a model may write."""
    settings = automation.content
    for index, script in enumerate(settings.scripts):
        own = RunContent(**Copy.of(script).words(), script_looks=script.looks, pictures=script.pictures)
        yield f"content.scripts[{index}]", own
    if settings.scripts:
        return
    links = {settings.link_in: _LINK} if settings.feeds else {}
    if automation.kind == "slideshow":
        words = Copy(slides=["..."] * settings.slides.max, caption=links.get("text", "..."))
    else:
        ending = " ".join(filter(None, [links.get("text"), max(settings.closings, key=len, default=None)])) or "..."
        posts = [*["..."] * (settings.thread_posts.max - 1), ending]
        words = Copy(posts=posts, first_comment=settings.first_comment)
    yield "content", RunContent(**words.words() | {"first_comment": links.get("first_comment", words.first_comment)})
