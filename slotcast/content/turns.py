"""What takes turns on an account: calls to action, hashtags, styles and cover photos."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, func, select

from slotcast.content.model import RunContent, Turn
from slotcast.content.work import Work
from slotcast.schemas.automation import Automation
from slotcast.store.database import lock_subject
from slotcast.store.states import RunStatus
from slotcast.store.tables import runs

REACH = timedelta(days=35)  # how far from its slot an account's neighbouring posts are looked for
COVERS = 9  # that a profile shows at a glance
NOT_SEEN = (RunStatus.CANCELLED, RunStatus.SKIPPED, RunStatus.MISSED, RunStatus.FAILED)


def _lists(automation: Automation) -> dict[str, Sequence[Any]]:
    content = automation.content
    return {"call_to_action": content.closings, "hashtags": content.hashtag_sets, "style": automation.look.styles}


def in_turn(automation: Automation, turn: Turn) -> Automation:
    """With one value in place of each list: the run's own while that is listed, or else the first."""
    own = {
        name: getattr(turn, name) if getattr(turn, name) in listed else next(iter(listed), None)
        for name, listed in _lists(automation).items()
    }
    look = automation.look.model_copy(update={"style": own.pop("style")})
    return automation.model_copy(update={"look": look, "content": automation.content.model_copy(update=own)})


def with_turn(work: Work, content: RunContent) -> RunContent:
    """Choose what the steps still to come will need. A choice is saved, so a retry keeps it."""
    done = {"call_to_action": content.parts, "hashtags": content.parts, "style": content.slide_files}
    lists = _lists(work.automation)
    wanted = {name: each for name, each in lists.items() if each and getattr(content.turn, name) not in each}
    wanted = {name: each for name, each in wanted.items() if not done[name]}
    if all(len(each) == 1 for each in wanted.values()):
        return content.but(turn=content.turn.model_copy(update={name: each[0] for name, each in wanted.items()}))
    with work.transaction() as conn:
        lock_subject(conn, "turns", work.ctx.owner, work.automation.id)
        around = _around(conn, work)
        place = {name.lower(): at for at, name in enumerate(work.automation.accounts)}.get(work.account.lower(), 0)
        chosen = {
            name: _next(each, place, *([turn.get(name) for turn in some] for some in around))
            for name, each in wanted.items()
        }
        content = content.but(turn=content.turn.model_copy(update=chosen))
        work.save(conn, content)
    return content


def _next(listed: Sequence[Any], place: int, before: list[Any], after: list[Any], beside: list[Any]) -> Any:
    """The value after the account's last one, unless its next post or another account in the slot has that."""
    start = (listed.index(before[0]) + 1 if before and before[0] in listed else place) % len(listed)
    in_order = [*listed[start:], *listed[:start]]
    return min(in_order, key=lambda value: (value in before, value in after, beside.count(value)))


def _around(conn: Connection, work: Work) -> list[list[dict[str, Any]]]:
    """The turns of the account's last post, of its next one, and of the other accounts in the slot.

    Counting slots would not do: a skip or a ramp could then give an account the same value every time.
    """
    run, turn = runs.c, runs.c.content["turn"]
    others = _of_others(work, turn).where(turn.as_string().is_not(None))
    at = func.coalesce(run.slot, run.approved_at)  # a draft counts once it is approved
    near = run.slot.between(work.when - REACH, work.when + REACH) | run.slot.is_(None)
    own = others.where(near, func.lower(run.account).in_({"", work.account.lower()})).limit(1)
    queries = (
        own.where(at <= work.when).order_by(at.desc()),
        own.where(at > work.when).order_by(at),
        others.where(run.slot == work.when),
    )
    return [list(conn.scalars(query)) for query in queries]


def covers_around(conn: Connection, work: Work) -> list[str]:
    """The first photos of the account's neighbouring posts, the nearest last."""
    run, cover = runs.c, runs.c.content[("photos", 0, 0)].as_string()
    own = _of_others(work, cover, run.slot).where(func.lower(run.account).in_({"", work.account.lower()})).limit(COVERS)
    before = own.where(run.slot.between(work.when - REACH, work.when)).order_by(run.slot.desc())
    found = [*conn.execute(before), *conn.execute(own.where(run.slot > work.when).order_by(run.slot))]
    return [image for image, _ in sorted(found, key=lambda row: -abs(row.slot - work.when)) if image]


def _of_others(work: Work, *columns: ColumnElement[Any]) -> Select[Any]:
    own = runs.c.owner_id == work.ctx.owner, runs.c.automation_id == work.automation.id
    return select(*columns).where(*own, runs.c.id != work.run_id, runs.c.status.not_in(NOT_SEEN))
