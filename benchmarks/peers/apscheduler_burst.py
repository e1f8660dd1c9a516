"""APScheduler, with 512 threads and no ledger, sends COUNT posts that are due at one instant: URL COUNT"""

import json
import sys
from datetime import UTC, datetime, timedelta
from queue import SimpleQueue

import httpx
from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

THREADS = 512
url, count = sys.argv[1], int(sys.argv[2])
# A client for each thread, made beforehand: one pool of 512 connections is several times slower.
clients, answers, certificates = SimpleQueue(), SimpleQueue(), httpx.create_ssl_context()
for _ in range(THREADS):
    clients.put(httpx.Client(verify=certificates, trust_env=False, timeout=30))


def post(number):
    client, status = clients.get(), None
    try:
        body = {"author": f"urn:li:person:member-{number}", "commentary": f"Post {number}", "visibility": "PUBLIC"}
        token = {"Authorization": f"Bearer member-{number}"}
        status = client.post(f"{url}/rest/posts", json=body, headers=token).status_code
    finally:
        clients.put(client)
        answers.put(status)


scheduler = BackgroundScheduler(executors={"default": ThreadPoolExecutor(THREADS)})
scheduler.start(paused=True)
due = datetime.now(UTC) + timedelta(seconds=2 + count / 2000)
for number in range(count):
    scheduler.add_job(post, "date", [number], run_date=due, misfire_grace_time=None)
scheduler.resume()
assert datetime.now(UTC) < due
assert all(answers.get() == 201 for _ in range(count))
print(json.dumps({"due": due.timestamp()}))
