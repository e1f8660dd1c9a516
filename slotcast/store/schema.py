"""The whole schema: tables.py and the `*_tables` modules beside it, which a cron call need not load."""

from importlib import import_module
from pathlib import Path

from sqlalchemy import MetaData, text

from slotcast.store.tables import metadata


def every_table() -> MetaData:
    for path in sorted(Path(__file__).parent.glob("*_tables.py")):
        import_module(f"slotcast.store.{path.stem}")
    for index in (index for table in metadata.tables.values() for index in table.indexes if "where" in index.info):
        index.dialect_kwargs.update(postgresql_where=text(index.info["where"]), sqlite_where=text(index.info["where"]))
    return metadata
