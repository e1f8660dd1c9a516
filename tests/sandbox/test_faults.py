from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from slotcast.providers.errors import OutcomeUnknown, ProviderDown
from slotcast.providers.networks import NETWORKS
from slotcast.sandbox import Hold, Sandbox
from slotcast.support.settings import SERVICES
from tests.providers.support import new_post, postfast
from tests.reliability.processes import wait_for


def statuses(sandbox, count):
    for _ in range(count):
        with suppress(ProviderDown):
            postfast(sandbox).accounts()
    return [call.status for call in sandbox.calls("postfast.*")[-count:]]


def test_faults_strike_in_order_or_until_cleared(sandbox):
    sandbox.fail("postfast.accounts", 500, times=2)
    sandbox.fail("*", 502)
    sandbox.fail("telegram.*", 504, times=None)
    assert statuses(sandbox, 4) == [500, 500, 502, 200]
    sandbox.fail("postfast.*", 503, times=None)
    sandbox.clear("telegram.*")
    assert statuses(sandbox, 3) == [503] * 3
    sandbox.clear()
    assert statuses(sandbox, 1) == [200]


def test_chance_faults_repeat_with_their_seed(sandbox):
    runs = []
    for seed in (1, 1, 2):
        sandbox.clear()
        sandbox.fail("postfast.*", 500, probability=0.5, seed=seed)
        runs.append(statuses(sandbox, 16))
    assert runs[0] == runs[1] != runs[2]
    assert 1 < runs[0].count(500) < 16


def test_a_misspelt_route_is_an_error(sandbox):
    with pytest.raises(ValueError, match=r"postfast\.create"):
        sandbox.fail("postfast.craete", 500)


@pytest.mark.parametrize("after", [False, True])
def test_a_hold_keeps_one_request_waiting(sandbox, after):
    hold = Hold(after=after)
    sandbox.fail("postfast.create", hold)
    with ThreadPoolExecutor() as pool:
        creating = pool.submit(postfast(sandbox).create, new_post(sandbox))
        assert hold.arrived.wait(10)
        assert (len(postfast(sandbox).posts()), creating.done()) == (after, False)
        hold.release()
        assert creating.result() == sandbox.postfast.posts[0].id


def test_a_slow_request_takes_effect_after_the_client_gave_up(sandbox):
    sandbox.fail("postfast.create", hold := Hold())
    with pytest.raises(OutcomeUnknown):
        postfast(sandbox, timeout=0.5).create(new_post(sandbox))
    assert not sandbox.postfast.posts
    hold.release()
    assert len(wait_for(lambda: sandbox.postfast.posts)) == 1


def test_a_failing_callback_fails_the_test():
    with pytest.raises(ZeroDivisionError), Sandbox() as sandbox:
        sandbox.fail("postfast.accounts", Hold(callback=lambda: 1 / 0))
        statuses(sandbox, 1)


def test_every_address_points_at_the_sandbox(sandbox):
    addresses = [value for name, value in sandbox.env.items() if name.endswith("_URL")]
    assert len(addresses) == len({*SERVICES, *NETWORKS})
    assert all(f"{address}/".startswith(f"{sandbox.url}/") for address in addresses)
