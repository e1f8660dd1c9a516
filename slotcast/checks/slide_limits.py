"""The user's own slides that could not be drawn, found when they are saved."""

import re
from collections.abc import Collection, Iterator

from slotcast.content.model import ratio_of
from slotcast.schemas.automation import Automation
from slotcast.schemas.look import Ratio
from slotcast.schemas.platforms import Platform

# Characters that the bundled fonts are known to have. Those with stacking accents are left to the renderer.
_EVERYDAY = re.compile(
    "[\n -~\xa0-\u0148\u014a-\u017e\u0218-\u021b\u0391-\u03a1\u03a3-\u03ce\u0400-\u045f\u05d0-\u05ea"
    "\u060c\u061f\u0621-\u063a\u0641-\u064a\u1ea0-\u1ef9\u200d\u2013\u2014\u2018-\u201e\u2022\u2026\u20ac\u2122"
    "\u2190-\u2193\u2600-\u2606\u2615\u26a0\u26a1\u2705\u2713\u2714\u2728\u274c\u2764\u2b50\u3001\u3002\u300c\u300d"
    "\u3041-\u3096\u30a1-\u30fc\u4e00-\u9fa5\uac00-\ud7a3\ufe0f\uff01-\uff5e"
    "\U0001f300-\U0001f320\U0001f330-\U0001f393\U0001f3a0-\U0001f3f0\U0001f3f7-\U0001f4fc\U0001f500-\U0001f53d"
    "\U0001f5fb-\U0001f64f\U0001f680-\U0001f6c5\U0001f90c-\U0001f93a\U0001f947-\U0001f9ff]*"
)
_NARROW = re.compile("[a-ln-vx-z0-9 .,:;!?'-]")
_NARROW_EMS, _WIDE_EMS = 0.7, 1.45
# Lines, and ems in each, that every style has room for at the smallest size, beside a logo.
_ROOM: dict[Ratio, tuple[int, int]] = {
    "9:16": (17, 17),
    "4:5": (16, 22),
    "3:4": (17, 22),
    "1:1": (12, 22),
    "3:2": (6, 22),
}


def _most_ems(text: str) -> float:
    return _WIDE_EMS * len(text) - (_WIDE_EMS - _NARROW_EMS) * len(_NARROW.findall(text))


def surely_fits(text: str, ratio: Ratio) -> bool:
    """An estimate that errs towards no, and spares ordinary slides the renderer and its imports."""
    if not _EVERYDAY.fullmatch(text):
        return False
    lines, ems = _ROOM[ratio]
    # A line ends early by less than its next word, and any two lines together hold more than one full one.
    filled = max(ems / 2, ems - _WIDE_EMS * max(map(len, text.split(" "))))
    return _most_ems(text) / filled + text.count("\n") + 1 <= lines


def _own_slides(automation: Automation) -> Iterator[tuple[str, str]]:
    content = automation.content
    for index, script in enumerate(content.scripts):
        yield from ((f"content.scripts[{index}].slides[{at}]", text) for at, text in enumerate(script.slides))
    yield from ((f"content.hooks[{index}]", hook) for index, hook in enumerate(content.hooks) if "{" not in hook)
    if content.call_to_action:
        yield "content.call_to_action", content.call_to_action


def drawing_faults(automation: Automation, platforms: Collection[Platform | None]) -> Iterator[tuple[str, str]]:
    """Each as its field and what to do. A translation's words and a user's font are not known here."""
    if automation.kind != "slideshow" or automation.translate or automation.look.font:
        return
    ratios = dict.fromkeys(ratio_of(automation, platform) for platform in platforms or [None])
    for field, text in _own_slides(automation):
        for ratio in ratios:
            if not surely_fits(text, ratio):
                from slotcast.render.slides import text_faults

                if faults := text_faults(text, automation.look, ratio):
                    yield field, faults[0]
                    break
