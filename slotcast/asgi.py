"""`slotcast.asgi:app`: the dashboard, the API and /cron/*, for a host that imports an ASGI application."""

import logging

from slotcast.context import open_context
from slotcast.support import logs
from slotcast.web.app import create_app

logs.configure(logging.INFO)
app = create_app(open_context())
