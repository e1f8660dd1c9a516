"""For each kind of post: what the model is asked for, how its answer becomes copy, and what that copy must meet."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from propcache.api import cached_property

from slotcast.content.answers import Schema, list_field, text_field
from slotcast.content.checks import length_faults, split_links
from slotcast.content.counts import promised
from slotcast.content.model import Copy, RunContent, Source, has_media, most_slides
from slotcast.content.postable import Outlet
from slotcast.content.work import Work
from slotcast.render import slides
from slotcast.schemas.content import MAX_SLIDES
from slotcast.schemas.fields import Range
from slotcast.schemas.platforms import LIMITS, Platform, title_faults
from slotcast.schemas.text_length import hashtags_in
from slotcast.support.errors import PermanentError

Answer = dict[str, Any]
TRANSLATION_ROOM = 0.75  # a translation often runs a third longer


def _paragraphs(*parts: str | None) -> str:
    return "\n\n".join(filter(None, parts))


def _without_hashtags(text: str) -> str:
    """Hashtags have a field of their own. A row of them after the last sentence can go without changing it."""
    words = re.split(r"(\s+)", text)
    while words and (not words[-1].strip() or hashtags_in(words[-1]) == words[-1:]):
        words.pop()
    rest = "".join(words)
    return text if rest[-1:].isalnum() and not text[len(rest) :].startswith("\n") else rest


class Brief(ABC):
    prompt: ClassVar[str]
    formats: ClassVar[Sequence[str]]
    home: ClassVar[Platform]
    """Whose limits apply while no account is known."""

    def __init__(self, work: Work, source: Source | None) -> None:
        self.work, self.settings = work, work.automation.content
        self.hook, self.article, self.angle = (source.hook, source.article, source.angle) if source else (None,) * 3
        link = self.article.link if self.article else None
        self.text_link = link if self.settings.link_in == "text" else None
        self.comment_link = None if self.text_link else link
        self.platforms = list(dict.fromkeys(work.platforms)) or [self.home]
        wanted = self.settings.hashtag_total(work.automation.kind)
        allowed = min(LIMITS[platform].hashtags or wanted for platform in self.platforms)
        self.new_hashtags = max(0, min(wanted, allowed) - len(self.settings.tags))

    @abstractmethod
    def own_fields(self) -> dict[str, Schema]: ...

    @abstractmethod
    def copy(self, answer: Answer) -> Copy: ...

    @abstractmethod
    def own_faults(self, answer: Answer, copy: Copy) -> Iterator[str]: ...

    @abstractmethod
    def require_possible(self) -> None:
        """Raise if the user's own lines rule out every answer."""

    def values(self) -> dict[str, object]:
        """What its prompt can use, beyond what every prompt can."""
        return {}

    @cached_property
    def fields(self) -> dict[str, Schema]:
        tag = text_field("A hashtag that this audience searches for, with no spaces")
        count = Range(min=self.new_hashtags, max=self.new_hashtags)
        return self.own_fields() | ({"hashtags": list_field(tag, count)} if self.new_hashtags else {})

    def hashtags(self, answer: Answer) -> str:
        tags = {tag.casefold(): tag for tag in self.settings.tags}
        for written in answer.get("hashtags", []):
            for tag in hashtags_in("#" + "".join(written.split()).lstrip("#＃"))[:1]:
                tags.setdefault(tag.casefold(), tag)
        return " ".join(tags.values())

    def faults(self, answer: Answer, copy: Copy) -> Iterator[str]:
        yield from self.own_faults(answer, copy)
        for text in answer.get("posts") or [answer["caption"]]:
            if tags := hashtags_in(_without_hashtags(text)):
                yield f"{tags[0]} stands inside the text; write it as a plain word or leave it out"
        if len(self.hashtags(answer).split()) < len(self.settings.tags) + self.new_hashtags:
            yield f"hashtags must be {self.new_hashtags} different words, and none of {self.settings.tags}"
        automation, content = self.work.automation, RunContent(**copy.words())
        video = automation.video is not None
        for platform in self.platforms:
            own = self.work.limits.get(platform)
            for flaw in Outlet(platform, own).flaws(content.parts_for(platform, automation, own)):
                if flaw.about == "text":
                    yield f"{f'posts[{flaw.part}]' if copy.posts else 'caption'}: {flaw.message}"
            yield from title_faults(platform, copy.title, text=copy.text, video=video)


class SlideshowBrief(Brief):
    prompt = "slideshow"
    home = "tiktok"
    formats = (
        "a short list of things that work, each one unexpected",
        "mistakes that feel like the right thing to do, each with its fix",
        "one routine, step by step",
        "common beliefs, each followed by what really happens",
        "signs of a problem that readers will recognise in themselves",
        "simple swaps: instead of this, do that",
        "what beginners do, and what experienced people do",
        "one annoying situation, why it happens, and the way out",
    )

    @cached_property
    def room(self) -> int:
        """The most slides that every platform takes."""
        limits = (
            []
            if self.work.automation.video
            else [most_slides(self.work.automation, each, self.work.limits.get(each)) for each in self.work.platforms]
        )
        return min([MAX_SLIDES, *limits])

    @cached_property
    def body(self) -> Range:
        """How many slides stand between the hook and the call to action. A hook that counts them decides."""
        if count := self.closes and promised(self.hook or ""):
            return Range(min=count, max=count)
        least, most = self.settings.slides.min, self.settings.slides.max
        return Range(min=max(0, least - 2), max=max(0, least - 2, min(most, self.room) - 2))

    @property
    def closes(self) -> bool:
        return self.settings.slides.max > 1

    def own_fields(self) -> dict[str, Schema]:
        settings, fields = self.settings, {}
        if not self.hook:
            fields["hook"] = text_field("The first slide", settings.hook_words)
        if self.body.max:
            fields["body"] = list_field(text_field("The text of one slide", settings.body_words), self.body)
        if self.closes and not settings.closing:
            fields["call_to_action"] = text_field("The last slide", settings.body_words)
        fields["title"] = text_field("The title", Range(min=2, max=8))
        fields["caption"] = text_field("The caption, without hashtags", Range(min=12, max=45))
        return fields

    def copy(self, answer: Answer) -> Copy:
        last = [self.settings.closing or answer["call_to_action"]] if self.closes else []
        return Copy(
            slides=[self.hook or answer["hook"], *answer.get("body", []), *last],
            title=" ".join(answer["title"].split()),
            caption=_paragraphs(_without_hashtags(answer["caption"]), self.text_link, self.hashtags(answer)),
            first_comment=self.comment_link,
        )

    def own_faults(self, answer: Answer, copy: Copy) -> Iterator[str]:
        written = {f"body[{index}]": text for index, text in enumerate(answer.get("body", []))}
        written |= {name: answer[name] for name in ("hook", "call_to_action") if name in answer}
        for field, text in written.items():
            words = self.settings.hook_words if field == "hook" else self.settings.body_words
            yield from list(length_faults(field, text, words)) or self.drawing_faults(field, text)
        count, items = promised(answer.get("hook", "")), len(answer.get("body", []))
        if count and items and count != items:
            yield f"hook promises {count}, but body has {items} slides; make the hook say {items}"

    def drawing_faults(self, field: str, text: str) -> list[str]:
        role: slides.Role = "hook" if field == "hook" else "cta" if field == "call_to_action" else "body"
        look, font = self.work.automation.look, self.work.assets.get("font")
        language = self.settings.language
        found = (
            slides.text_faults(text, look, ratio, role=role, font=font, language=language) for ratio in self.work.ratios
        )
        return [f"{field}: {fault}" for faults in found for fault in faults]

    def require_possible(self) -> None:
        own = {"hook": self.hook, "call_to_action": self.settings.closing}
        if faults := [fault for field, text in own.items() if text for fault in self.drawing_faults(field, text)]:
            raise PermanentError(f"Your {faults[0]}")
        if self.closes and (count := promised(self.hook or "")) and count + 2 > self.room:
            raise PermanentError(
                f"The hook promises {count} items, but its accounts take only {self.room} slides. Promise fewer."
            )


class TextBrief(Brief):
    prompt = "text"
    home = "x"
    formats = (
        "one practical tip, and why it works",
        "a common belief, then what really happens",
        "a mistake that feels like the right thing to do, and its fix",
        "an opinion that some readers will dispute, with the reason",
        "a tiny checklist of three short lines",
        "a moment that readers will recognise, then what to do in it",
        "before and after one small change",
        "a rule of thumb that fits in one sentence, with an example",
    )

    @cached_property
    def characters(self) -> int:
        """The room that the strictest platform leaves for the model's words."""
        fixed = _paragraphs(self.hook, self.text_link, self.settings.closing, " ".join(self.settings.tags))
        media = has_media(self.work.automation)
        outlets = [Outlet(platform, self.work.limits.get(platform)) for platform in self.platforms]
        room = min(each.room(media=media) - each.length(fixed) for each in outlets)
        room = min(room, 1_200) - 16 * self.new_hashtags - 6
        return int(room * TRANSLATION_ROOM) if self.work.automation.translate else room

    def values(self) -> dict[str, object]:
        return {"characters": self.characters, "thread": self.settings.thread_posts.max > 1}

    def own_fields(self) -> dict[str, Schema]:
        most = self.characters // 8  # models count words better than characters
        post = text_field("The text of one post, without hashtags", Range(min=max(1, most // 3), max=most))
        return {"posts": list_field(post, self.settings.thread_posts)}

    def copy(self, answer: Answer) -> Copy:
        posts = [_without_hashtags(post) for post in answer["posts"]]
        if self.hook:
            posts[0] = _paragraphs(self.hook, posts[0].removeprefix(self.hook).strip())
        posts[-1] = _paragraphs(posts[-1], self.text_link, self.settings.closing, self.hashtags(answer))
        return Copy(posts=posts, first_comment=_paragraphs(self.settings.first_comment, self.comment_link) or None)

    def own_faults(self, answer: Answer, copy: Copy) -> Iterator[str]:
        for index, post in enumerate(answer["posts"]):
            own = _without_hashtags(post).removeprefix(self.hook or "")
            if not any(map(str.isalpha, split_links(own)[0])):
                yield f"posts[{index}] says nothing of its own"

    def require_possible(self) -> None:
        if self.characters < 24 and self.text_link:
            raise PermanentError("The article's link leaves no room for a post. Set content.link_in: first_comment.")
        if self.characters < 24:
            raise PermanentError("The hook, call_to_action and hashtags leave no room for a post. Shorten them.")
