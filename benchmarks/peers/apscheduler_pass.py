"""One wake-up of APScheduler with COUNT cron jobs due in its SQLAlchemy job store: URL COUNT"""

import json
import sys
import time
from datetime import UTC, datetime

from apscheduler.executors.debug import DebugExecutor
from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
from apscheduler.schedulers.base import STATE_RUNNING, BaseScheduler

fired = []


def fire(number):
    fired.append(number)


class ByHand(BaseScheduler):
    def shutdown(self, wait=True):
        pass

    def wakeup(self):
        pass


url, count = sys.argv[1].replace("postgresql:", "postgresql+psycopg:"), int(sys.argv[2])
# The debug executor calls the no-op in place, so the peer pays for no threads.
scheduler = ByHand(jobstores={"default": SQLAlchemyJobStore(url)}, executors={"default": DebugExecutor()})
scheduler.start(paused=True)
now = datetime.now(UTC)
for number in range(count):
    times = {"hour": (now.hour + 3) % 24, "minute": number % 60, "timezone": "UTC"}
    scheduler.add_job(fire, "cron", [number], next_run_time=now, misfire_grace_time=None, **times)
scheduler.state = STATE_RUNNING
began = time.perf_counter()
scheduler._process_jobs()
took = time.perf_counter() - began
assert sorted(fired) == list(range(count))
print(json.dumps({"ms": took * 1000}))
