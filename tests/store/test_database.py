import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import insert, select

from slotcast.store.database import REVISION
from slotcast.store.schema import every_table
from slotcast.store.tables import owners
from slotcast.support.errors import PermanentError

pytestmark = pytest.mark.usefixtures("each_database")


def test_the_migrations_add_up_to_the_tables(ctx):
    assert ctx.db.revision() == REVISION
    with ctx.db.connect() as conn:
        assert compare_metadata(MigrationContext.configure(conn), every_table()) == []


def test_a_transaction_that_fails_leaves_nothing(ctx):
    with pytest.raises(ZeroDivisionError), ctx.db.transaction() as conn:
        conn.execute(insert(owners).values(id="half"))
        raise ZeroDivisionError
    with ctx.db.connect() as conn:
        assert conn.scalars(select(owners.c.id)).all() == ["default"]


def test_a_database_newer_than_the_code_is_refused(ctx):
    with ctx.db.connect() as conn:
        conn.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(PermanentError, match="Upgrade Slotcast"):
        ctx.db.migrate()
