"""The whole schema: tables.py and the `*_tables` modules beside it, which a cron call need not load."""

from importlib import import_module
from pathlib import Path

from sqlalchemy import MetaData

from slotcast.store.tables import metadata


def every_table() -> MetaData:
    for path in sorted(Path(__file__).parent.glob("*_tables.py")):
        import_module(f"slotcast.store.{path.stem}")
    return metadata
