"""`slotcast.asgi:app`: the dashboard, the API and /cron/*, for a host that imports an ASGI application."""

import logging

from fastapi import FastAPI

from slotcast import logs
from slotcast.context import open_context
from slotcast.web import operations
from slotcast.web.app import create_app
from slotcast.web.errors import handle_errors

logs.configure(logging.INFO)
# A platform calls under a name of its own, which changes with each deployment. These addresses read no cookie and no
# body, so they stand in front of the dashboard and its check of the host's name.
app = FastAPI(openapi_url=None)
app.state.ctx = open_context()
app.include_router(operations.router)
handle_errors(app)
app.mount("", create_app(app.state.ctx))
