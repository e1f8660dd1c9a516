"""Stored one-off posts, and the settings of any run."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple, Protocol

from sqlalchemy import ColumnElement, Connection, func, select

from slotcast.schemas.automation import Automation
from slotcast.schemas.post import Attached, OneOff, Post
from slotcast.store import automations
from slotcast.store.tables import runs
from slotcast.store.tables.one_offs import posts


class PostRow(NamedTuple):
    id: str
    owner_id: str
    accounts: list[str]
    spec: dict[str, Any]
    attached: dict[str, Any]
    folder: str
    timezone: str
    origin: list[Any]
    slot_of: str | None
    slot: datetime | None

    @property
    def settings(self) -> OneOff:
        post = Post.model_validate(self.spec | {"accounts": self.accounts})
        return OneOff.of(self.id, post, Attached.model_validate(self.attached), self.timezone)


class AnyRun(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def owner_id(self) -> str: ...
    @property
    def automation_id(self) -> str | None: ...
    @property
    def account(self) -> str: ...


def row_of(conn: Connection, run_id: str) -> PostRow:
    return PostRow(*conn.execute(select(posts).where(posts.c.id == run_id)).one())


def settings_of(conn: Connection, run: AnyRun) -> Automation:
    """The run's automation as its account sees it, or one made from the row of a one-off post."""
    if run.automation_id is None:
        return row_of(conn, run.id).settings
    return automations.get(conn, run.owner_id, run.automation_id).automation.for_account(run.account)


def abandoned_folder(conn: Connection, run_id: str) -> str | None:
    """The post's folder, once none of the posts that were imported with it, or that repeat it, needs files."""
    row = row_of(conn, run_id)
    needing = select(posts.c.id).join(runs, runs.c.id == posts.c.id).where(runs.c.media_at.is_not(None))
    sharing = needing.where(posts.c.owner_id == row.owner_id, posts.c.folder == row.folder)
    return None if conn.scalar(sharing.limit(1)) else row.folder


def naming(conn: Connection, owner: str, spellings: Iterable[str]) -> ColumnElement[bool]:
    """The posts that name an account by any of these lower-case spellings."""
    elements = func.json_each if conn.dialect.name == "sqlite" else func.json_array_elements_text
    names = elements(posts.c.accounts).table_valued("value")
    return (posts.c.owner_id == owner) & select(names).where(func.lower(names.c.value).in_(spellings)).exists()
