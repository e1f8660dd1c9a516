"""procrastinate, one job at a time: URL JOBS"""

import asyncio
import json
import logging
import sys
import time

import procrastinate

logging.disable()
url, count = sys.argv[1], int(sys.argv[2])
app = procrastinate.App(connector=procrastinate.PsycopgConnector(conninfo=url))
done = []


@app.task(name="no-op")
async def no_op(n):
    done.append(n)


async def main():
    async with app.open_async():
        await app.schema_manager.apply_schema_async()
        await no_op.batch_defer_async(*({"n": number} for number in range(count)))
        async with app.connector.pool.connection() as conn:
            await conn.execute("ANALYZE")
        began = time.perf_counter()
        await app.run_worker_async(concurrency=1, wait=False, listen_notify=False)
        took = time.perf_counter() - began
    assert sorted(done) == list(range(count))
    print(json.dumps({"jobs": count / took}))


asyncio.run(main())
