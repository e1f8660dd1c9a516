from sqlalchemy import select

from slotcast.access import tokens
from slotcast.store.schema import every_table
from tests.web.support import client

QUEUE = {"id": "line", "status": "live", "accounts": ["threads:@acme"], "content": {"queue": {}}}
QUEUE |= {"schedule": {"timezone": "UTC", "posting_times": [{"time": "15:00"}]}}


def signed_in(url, ctx, role, *accounts):
    api = client(url)
    api.headers["Authorization"] = f"Bearer {tokens.create(ctx, 'api', str(role), role=role, accounts=accounts).secret}"
    return api


def stored(ctx, *apart_from):
    """Every row but those of tokens, whose use is noted."""
    tables = [table for table in every_table().sorted_tables if table.name not in {"tokens", *apart_from}]
    with ctx.db.connect() as conn:
        return {table.name: conn.execute(select(table)).all() for table in tables}


def post(text, **more):
    return {"text": text, "accounts": ["threads:@acme"], **more}
