"""pgqueuer on asyncpg and uvloop, its fastest pairing: URL JOBS BULK PINGS"""

import asyncio
import json
import sys
import time
from statistics import median

import asyncpg
import uvloop
from pgqueuer import Queries, QueueManager
from pgqueuer.db import AsyncpgDriver

url, bulk, pings = sys.argv[1], int(sys.argv[3]), int(sys.argv[4])


async def connect():
    return Queries(AsyncpgDriver(await asyncpg.connect(url)))


async def latency(producer):
    manager, started, waits = QueueManager(await connect()), asyncio.Queue(), []

    @manager.entrypoint("no-op")
    async def no_op(job):
        started.put_nowait(time.perf_counter())

    running = asyncio.create_task(manager.run(batch_size=1))
    await asyncio.sleep(0.5)
    for number in range(pings):
        await asyncio.sleep(0.01)
        began = time.perf_counter()
        await producer.enqueue("no-op", b"{}", dedupe_key=f"ping{number}")
        waits.append(await started.get() - began)
    manager.shutdown.set()
    await running
    return median(waits) * 1000


async def main():
    producer = await connect()
    await producer.install()
    figures = {"latency": await latency(producer)}
    began = time.perf_counter()
    payloads = [json.dumps({"n": number}).encode() for number in range(bulk)]
    keys = [f"bulk:{number}" for number in range(bulk)]
    ids = await producer.enqueue(["no-op"] * bulk, payloads, [0] * bulk, dedupe_key=keys, on_conflict="skip")
    figures["bulk"] = bulk / (time.perf_counter() - began)
    assert len(set(ids)) == bulk
    print(json.dumps(figures))


uvloop.run(main())
