import gc
import weakref

import httpx

from slotcast.providers import transport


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
