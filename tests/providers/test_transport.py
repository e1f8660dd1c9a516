import gc
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx

from slotcast.providers import pools, transport
from slotcast.sandbox import Hold, Sandbox
from tests.providers.support import ask, openrouter, postfast
from tests.reliability.processes import wait_for


def test_an_upload_is_freed_without_waiting_for_the_garbage_collector(sandbox):
    gc.disable()
    try:
        slide = bytes(500_000)
        holders = sys.getrefcount(slide)
        for content in (slide, b""):
            request = httpx.Request("PUT", f"{sandbox.url}/nowhere", content=content)
            assert transport.run(pools.exchange(request, 10)).status == 404
        del content
        assert sys.getrefcount(slide) == holders
    finally:
        gc.enable()


def test_slow_calls_to_one_host_cost_another_none_of_its_connections(sandbox):
    sandbox.fail("openrouter.complete", hold := Hold(), times=None)
    with Sandbox() as other, ThreadPoolExecutor(40) as threads:
        try:
            calls = [threads.submit(ask, openrouter(sandbox)) for _ in range(40)]
            wait_for(lambda: len(sandbox.calls()) == len(calls))
            used = set()
            other.fail("postfast.accounts", Hold(callback=lambda: used.update(other._server.connections)), times=None)
            for _ in range(5):
                postfast(other).accounts()
        finally:
            hold.release()
    assert len(used) == 1
