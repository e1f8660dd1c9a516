"""The whole schema: every module of `tables/`. A cron call loads only those that it needs."""

from importlib import import_module
from pkgutil import iter_modules

from sqlalchemy import MetaData, text

from slotcast.store import tables
from slotcast.store.tables import metadata


def every_table() -> MetaData:
    for module in iter_modules(tables.__path__):
        import_module(f"{tables.__name__}.{module.name}")
    for index in (index for table in metadata.tables.values() for index in table.indexes if "where" in index.info):
        index.dialect_kwargs.update(postgresql_where=text(index.info["where"]), sqlite_where=text(index.info["where"]))
    return metadata
