import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import httpx

from slotcast.providers import transport
from slotcast.sandbox import Hold, Sandbox
from tests.providers.support import ask, openrouter, postfast
from tests.reliability.processes import wait_for


def test_an_upload_is_freed_without_waiting_for_the_garbage_collector(sandbox):
    gc.disable()
    try:
        request = httpx.Request("PUT", f"{sandbox.url}/nowhere", content=b"slide")
        assert transport.run(transport.exchange(request, 10)).status_code == 404
        kept = weakref.ref(request)
        del request
        transport.run(transport.exchange(httpx.Request("GET", sandbox.url), 10))
        assert kept() is None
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
