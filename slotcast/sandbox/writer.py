"""Makes up JSON that fits a schema. The sentences read like advice, and hold no figures."""

import random
import re
from collections.abc import Mapping
from typing import Any


def _listed(text: str) -> list[str]:
    return text.split(", ")


VERBS = _listed(
    "build, choose, keep, protect, plan, try, notice, track, share, rethink, start, collect, review, schedule, enjoy, "
    "repeat, borrow, sketch, test, celebrate, favour, practise, explore, prepare, swap, simplify, revisit, welcome"
)
ADJECTIVES = _listed(
    "small, calm, honest, slow, simple, quiet, steady, playful, early, useful, gentle, bold, tidy, fresh, short, "
    "familiar, flexible, patient, cosy, bright, curious, modest, lasting, unhurried, weekly, careful, light, warm"
)
NOUNS = _listed(
    "habits, mornings, walks, breaks, rituals, goals, questions, meals, evenings, notes, routines, wins, limits, "
    "projects, ideas, weekends, playlists, recipes, stretches, hobbies, friendships, budgets, chores, lists, spaces"
)
ENDINGS = _listed(
    "today, together, outdoors, first, often, again, tonight, gradually, at home, before lunch, after work, "
    "without guilt, on purpose, with friends, this season, by hand, every day, for yourself, when energy dips, "
    "before screens wake, while coffee brews, around real life, until they stick, on busy days, in plain sight, "
    "even when plans change, before the week begins, and see what happens, while the house sleeps, "
    "instead of chasing trends, because momentum beats motivation, so that tomorrow feels lighter"
)
WORD_RANGE = re.compile(r"(\d+) to (\d+) words")
USUAL_WORDS = (5, 10)


class Writer:
    def __init__(self, dice: random.Random) -> None:
        self._dice = dice

    def write(self, schema: Mapping[str, Any], name: str = "", words: tuple[int, int] = USUAL_WORDS) -> Any:
        """`name` and `words` come from the nearest field above, so that a list's description covers its items."""
        if stated := WORD_RANGE.search(schema.get("description", "")):
            words = int(stated[1]), int(stated[2])
        if "enum" in schema:
            return self._dice.choice(schema["enum"])
        match schema["type"]:
            case "object":
                return {key: self.write(part, key, words) for key, part in schema["properties"].items()}
            case "array":
                return self._list(schema, name, words)
            case "boolean":
                return False
        if "tag" in name:
            return f"#{self._dice.choice(ADJECTIVES)}{self._dice.choice(NOUNS)}"
        return self._sentences(self._dice.randint(max(words[0], 1), max(*words, 1)))

    def _list(self, schema: Mapping[str, Any], name: str, words: tuple[int, int]) -> list[Any]:
        """Its items differ, if a few tries can make them."""
        fewest = schema.get("minItems", 0)
        most = schema.get("maxItems", max(fewest, 3))
        items: list[Any] = []
        for _ in range(self._dice.randint(min(max(fewest, 1), most), most)):
            tries = (self.write(schema["items"], name, words) for _ in range(20))
            fresh = next((item for item in tries if item not in items), None)
            items.append(items[-1] if fresh is None else fresh)
        return items

    def _sentences(self, count: int) -> str:
        if count > 12:
            first = self._dice.randint(5, 9)
            return f"{self._sentences(first)}. {self._sentences(count - first).rstrip('.')}."
        words = [self._dice.choice(kind) for kind in (VERBS, ADJECTIVES, NOUNS)][-count:]
        while (left := count - len(words)) > 0:
            fitting = [ending for ending in ENDINGS if min(left, 2) <= len(ending.split()) <= left]
            words += self._dice.choice(fitting).split()
        return " ".join(words).capitalize()
