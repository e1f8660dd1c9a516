"""The real posts that a person has linked to runs."""

from datetime import timedelta

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Float,
    Index,
    Integer,
    PrimaryKeyConstraint,
    Table,
    Text,
    and_,
    exists,
    or_,
)

from slotcast.store.tables import Id, Instant, metadata, required

post_links = Table(
    "post_links",
    metadata,
    required("owner_id"),
    required("platform"),
    required("identity"),  # the platform's id of the post, or else its address
    required("run_id", Id),
    required("url"),
    Column("platform_post_id", Text),
    required("linked_at", Instant),
    PrimaryKeyConstraint("owner_id", "platform", "identity"),  # one post links to one run
    Index("post_links_of_run", "run_id"),
)


FIGURES = ("views", "interactions", "likes", "comments", "shares", "saves")
SETTLES_AFTER = timedelta(hours=48)  # PostFast's figures can lag by this much

# One row for each published run and account. A figure is null until the platform gives it.
results = Table(
    "results",
    metadata,
    required("owner_id"),
    required("run_id", Id),
    required("account_id"),
    required("account"),  # platform:@name
    Column("automation_id", Text),
    Column("link", Text),  # the identity of the link that the figures came by, if posted by hand
    Column("template", Text),  # the hook as the automation lists it
    required("opening"),  # the post's first line
    required("published_at", Instant),
    required("timezone"),  # of the next three
    required("day"),  # 2027-03-14
    required("weekday", Integer),  # Monday is 0
    required("hour", Integer),
    *(Column(name, BigInteger) for name in FIGURES),
    Column("watch_seconds", Float),  # of a video, on average
    required("settled", Boolean),  # the figures were pulled late enough to be compared with others
    PrimaryKeyConstraint("owner_id", "run_id", "account_id"),
    Index("results_by_day", "owner_id", "day"),
    Index("results_of_automation", "owner_id", "automation_id", "published_at"),
)

result_pulls = Table(
    "result_pulls",
    metadata,
    Column("owner_id", Text, primary_key=True),
    required("due_at", Instant),
    Column("pulled_at", Instant),  # the last pull that worked
    Column("error", Text),  # why the latest did not
)


def link_stands() -> ColumnElement[bool]:
    links = post_links.c
    return exists().where(links.run_id == results.c.run_id, links.identity == results.c.link)


def counted(owner: str) -> ColumnElement[bool]:
    """The owner's rows. Figures that came by a link stop counting the moment that it is removed."""
    return and_(results.c.owner_id == owner, or_(results.c.link.is_(None), link_stands()))
