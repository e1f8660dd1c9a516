"""The runs that are made ahead, a week at a time."""

from sqlalchemy import Column, Connection, Index, Table, Text, select

from slotcast.store.tables import Id, Instant, metadata, partial_index, required

# A run with a row here waits for approval in any posting mode. The row outlives the run's content.
planned = Table(
    "planned",
    metadata,
    Column("run_id", Id, primary_key=True),
    required("owner_id"),
    required("automation_id"),
    required("slot", Instant),
    Column("theme", Text),
    Column("angle", Text),
    Column("planning_since", Instant),  # set while this run asks the model for the week's angles
    Column("untold_since", Instant),  # it is ready, and no reminder has said so yet
    Index("planned_by_slot", "owner_id", "automation_id", "slot"),
    partial_index("planned_untold", "untold_since", where="untold_since IS NOT NULL"),
)


def is_planned(conn: Connection, run_id: str) -> bool:
    return conn.scalar(select(planned.c.run_id).where(planned.c.run_id == run_id)) is not None
