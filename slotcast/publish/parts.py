"""The ledger's row for each part of a direct post. The caller holds the run's lock."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from pydantic import BaseModel
from sqlalchemy import Connection, Row, delete, insert, select, update

from slotcast.providers.networks.client import Client
from slotcast.providers.networks.seam import Pending, Posted, Prepared, Unknown
from slotcast.providers.networks.text import gist
from slotcast.publish.ledger import Publication
from slotcast.runs.records import Run
from slotcast.schemas.parts import PostPart
from slotcast.store.tables import publications
from slotcast.store.tables.direct import parts
from slotcast.support.counting import batches

LONGEST_THREAD = timedelta(days=7)  # from a post's time to its last part
SENT_WITHIN = timedelta(minutes=5)  # between a request and the time that the network gives its post


class Part(NamedTuple):
    publication_id: int
    number: int
    content: PostPart
    key: str
    pending: Pending | None
    prepared: Prepared | None
    first_sent_at: datetime | None
    last_sent_at: datetime | None
    doubted: bool
    posted: Posted | None

    @staticmethod
    def of(row: Row[Any]) -> "Part":
        shapes: dict[str, type[BaseModel]] = {
            "content": PostPart,
            "pending": Pending,
            "prepared": Prepared,
            "posted": Posted,
        }
        values = {name: getattr(row, name) for name in Part._fields}
        values |= {name: kind.model_validate(values[name]) for name, kind in shapes.items() if values[name]}
        return Part(**values)

    def ready_for(self, at: datetime) -> Prepared | None:
        lapsed = self.prepared and self.prepared.valid_until and self.prepared.valid_until <= at
        return None if lapsed else self.prepared


class Chain(list[Part]):
    """A post's parts in order. Those that are out come first."""

    @property
    def next(self) -> Part | None:
        return next((part for part in self if not part.posted), None)

    @property
    def thread(self) -> list[Part]:
        return [part for part in self if not part.content.first_comment]

    @property
    def unsent(self) -> list[Part]:
        return [part for part in self if not part.posted]

    def parent_of(self, part: Part) -> Posted | None:
        """A first comment under a thread ends it, or it would split the thread in two."""
        return self[part.number - 1].posted if part.number else None


def of_each(conn: Connection, publication_ids: Sequence[int]) -> dict[int, Chain]:
    chains: dict[int, Chain] = defaultdict(Chain)
    for some in batches(publication_ids):
        for row in conn.execute(select(parts).where(parts.c.publication_id.in_(some)).order_by(parts.c.number)):
            chains[row.publication_id].append(Part.of(row))
    return chains


def of(conn: Connection, publication_id: int) -> Chain:
    return of_each(conn, [publication_id])[publication_id]


def replace_unsent(conn: Connection, client: Client, run: Run, pub: Publication, wanted: Sequence[PostPart]) -> None:
    """The parts that are out stay. Every install that has this run gives a part the same key."""
    conn.execute(delete(parts).where(parts.c.publication_id == pub.id, parts.c.posted.is_(None)))
    out, since = len(of(conn, pub.id)), run.slot or run.created_at
    for number, content in enumerate(wanted[out:], out):
        key = client.key_for(f"{run.id} {pub.account_id} {number}", since)
        own = {"publication_id": pub.id, "number": number, "owner_id": pub.owner_id, "doubted": False}
        conn.execute(insert(parts).values(content=content.model_dump(mode="json"), key=key, **own))


def change(conn: Connection, part: Part, **values: Any) -> Part:
    stored = {
        name: each.model_dump(mode="json") if isinstance(each, BaseModel) else each for name, each in values.items()
    }
    if posted := values.get("posted"):
        stored["post_id"] = posted.id
    conn.execute(update(parts).filter_by(publication_id=part.publication_id, number=part.number).values(stored))
    return part._replace(**values)


def may_be_anothers(conn: Connection, pub: Publication, found: Posted) -> bool:
    """Whether another of the account's posts has this id by now, or has a part out or leaving whose id is unknown."""
    return bool(_unplaced(conn, pub, found)) or found.id in taken(conn, pub, found.at)


def unless_disputed(conn: Connection, pub: Publication, part: Part, found: Posted) -> Posted | Unknown:
    """What a look-up found by its words may belong to another post with the same words that is in doubt too."""
    rivals = (each for each in _unplaced(conn, pub, found) if bool(each.number) == bool(part.number))
    same = any(gist(each.content.text) == gist(part.content.text) for each in rivals)
    if found.id and (same or found.id in taken(conn, pub, found.at)):
        return Unknown("A post with its words is on the account, but Slotcast sent another such post then too.", None)
    return found


def _unplaced(conn: Connection, pub: Publication, found: Posted) -> list[Part]:
    """The account's other parts that left at about that time and have no id. Read these before `taken`."""
    others = (
        select(parts)
        .join(publications, publications.c.id == parts.c.publication_id)
        .where(publications.c.owner_id == pub.owner_id, publications.c.account_id == pub.account_id)
        .where(publications.c.id != pub.id, publications.c.scheduled_at >= found.at - LONGEST_THREAD)
    )
    then = parts.c.first_sent_at <= found.at + SENT_WITHIN, parts.c.last_sent_at >= found.at - SENT_WITHIN
    return [Part.of(row) for row in conn.execute(others.where(parts.c.post_id.is_(None), *then))]


def taken(conn: Connection, pub: Publication, since: datetime) -> set[str]:
    """The ids of the account's posts since then that are known to belong to a part."""
    own = publications.c.owner_id == pub.owner_id, publications.c.account_id == pub.account_id
    ids = select(parts.c.post_id).join(publications, publications.c.id == parts.c.publication_id)
    recent = publications.c.scheduled_at >= since - LONGEST_THREAD
    return set(conn.scalars(ids.where(*own, recent, parts.c.post_id.is_not(None))))
