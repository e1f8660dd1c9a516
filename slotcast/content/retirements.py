"""Models that live automations use, and that are gone or about to be."""

from collections import defaultdict
from datetime import date, timedelta
from typing import NamedTuple

from sqlalchemy import select

from slotcast.context import Context
from slotcast.store.tables import automations
from slotcast.support import clock
from slotcast.support.counting import some_of
from slotcast.support.settings import MODEL_KEY

WARNING = timedelta(days=30)


class Retirement(NamedTuple):
    model: str
    last_day: date | None  # none if it is gone already
    automations: list[str]
    covered: bool  # a fallback writes in its place

    def __str__(self) -> str:
        fate = f"will be shut down on {self.last_day}" if self.last_day else "is not served by OpenRouter"
        users = some_of(self.automations, 5)
        if self.covered:
            return f"The model {self.model} {fate}. Another default model writes for {users}. Upgrade Slotcast."
        return f"The model {self.model} {fate}. Set content.model to a current one in {users}, or their posts fail."


def retirements(ctx: Context) -> list[Retirement]:
    """Empty without a key, whose lack is reported elsewhere."""
    users, row = defaultdict(list), automations.c
    live = select(row.id, row.model).where(row.owner_id == ctx.owner, row.armed_at.is_not(None))
    for id_, model in ctx.db.rows(live.where(row.model.is_not(None)).order_by(row.id)):
        users[model].append(id_)
    if not users:
        return []
    from slotcast.content.asking import model_for, models_to_try

    if not (ctx.has_own_model or ctx.key(MODEL_KEY)):
        return []
    catalogue, soon = model_for(ctx).catalogue(), (clock.now() + WARNING).date()
    found = []
    for chosen, ids in users.items():
        models = models_to_try(chosen)
        ending = [each for each in models if catalogue.lacks(each) or (catalogue.last_day(each) or date.max) <= soon]
        found += [Retirement(each, catalogue.last_day(each), ids, len(ending) < len(models)) for each in ending]
    return found
