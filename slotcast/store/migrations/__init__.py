"""Alembic migrations, numbered in order. `database.REVISION` names the newest."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection

LOCK = 0x510CA57


def upgrade(conn: Connection, revision: str = "head") -> None:
    """Migrate inside the caller's transaction. Processes that start together queue up, and the first does the work."""
    if conn.dialect.name == "postgresql":
        conn.exec_driver_sql(f"SELECT pg_advisory_xact_lock({LOCK})")
    config = Config(attributes={"connection": conn})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    command.upgrade(config, revision)
