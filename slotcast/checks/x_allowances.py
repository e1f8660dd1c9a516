"""PostFast's plans ration posts to X. It does not say which plan a key has, so saving can only mention them.

It does so when a post has a link, or when an automation alone would outrun the smallest plan. A bare domain is a link,
and links in both the text and the first comment use two.
"""

from collections.abc import Iterable, Iterator, Sequence

from slotcast.accounts.directory import Directory, via_postfast
from slotcast.lifecycle.bookings import DAY, Bookings
from slotcast.schemas.automation import Automation
from slotcast.schemas.post import Post
from slotcast.schemas.text_length import links_in
from slotcast.support import clock

PLANS = ("Starter", "Creator", "Growth", "Pro", "Enterprise")
LINKS_A_MONTH = (14, 32, 44, 60, 120)
POSTS_A_DAY = (8, 14, 32, 96, 280)


def _by_plan(figures: Sequence[int]) -> str:
    return ", ".join(f"{plan} {figure}" for plan, figure in zip(PLANS, figures, strict=True))


LINK_NOTE = (
    f"PostFast allows only so many links on X in a calendar month ({_by_plan(LINKS_A_MONTH)}). "
    "A link in a first comment counts too."
)


def _x_accounts(known: Directory, names: Iterable[str]) -> list[str]:
    return [each.name.lower() for each in via_postfast(known.resolve(names)) if each.platform == "x"]


def _links(*texts: str | None) -> int:
    """A post uses one for links in its text, and one for links in its first comment."""
    return sum(any(links_in(text or "")) for text in texts)


def _links_a_post(automation: Automation) -> float:
    content = automation.content
    if content.scripts:
        used = (_links(" ".join([each.caption, *each.posts]), each.first_comment) for each in content.scripts)
        return sum(used) / len(content.scripts)
    ending = " ".join(content.closings) if automation.kind == "text" else None  # in a slideshow, it is a slide
    places = {"text": _links(ending), "first_comment": _links(content.first_comment)}
    return sum((places | {content.link_in: 1} if content.feeds else places).values())


def automation_notes(known: Directory, automation: Automation) -> Iterator[str]:
    if automation.posting_mode == "manual" or not (names := _x_accounts(known, automation.accounts)):
        return
    a_day = posts_a_day(known, automation, names)
    if links := _links_a_post(automation) * a_day * 30:
        yield f"{automation.id} posts about {max(round(links), 1)} a month on X with a link. {LINK_NOTE}"
    if a_day > POSTS_A_DAY[0]:
        yield (
            f"{automation.id} posts about {a_day:.0f} a day on X. "
            f"PostFast limits that over all your accounts ({_by_plan(POSTS_A_DAY)})."
        )


def post_notes(known: Directory, saved: Iterable[Post]) -> list[str]:
    used = sum(
        len(_x_accounts(known, post.accounts)) * _links(*post.text_for.get("x", [post.text])[:1], post.first_comment)
        for post in saved
    )
    return [f"This uses {used} of your plan's links on X. {LINK_NOTE}"] if used else []


def posts_a_day(known: Directory, automation: Automation, names: Iterable[str]) -> float:
    """That it gives these accounts together, over the coming week."""
    bookings, week = Bookings([automation], known.accounts), [clock.today().date() + n * DAY for n in range(1, 8)]
    return sum(len(bookings.on(name, day)) for name in names for day in week) / len(week)
