from unittest.mock import patch

import pytest

from slotcast.providers.networks import NETWORKS
from tests.postgres import binaries
from tests.soak.guards import GUARDS
from tests.soak.harness import Options, soak
from tests.support import require

MUST_HAPPEN = [
    "database crashes",
    "clock jumps",
    "refused keys",
    "keys of another workspace",
    "withdrawals claimed",
    *(f"parts published directly on {platform}" for platform in NETWORKS),
    "published as threads",
    "published from a feed",
    "published from a weekly plan",
    "published from a queue",
    "published with a second install",
    "published, and listed only after the last look",
]


@pytest.mark.timeout(400)
def test_a_short_soak_has_no_duplicate_no_withdrawn_post_and_no_silent_slot(tmp_path):
    require(binaries(), "PostgreSQL's initdb")
    verdict = soak(Options("postgresql", publications=110, ahead=22), tmp_path)
    assert verdict.passed, str(verdict)
    assert verdict.figures["published"] >= 90, str(verdict)
    assert [name for name in MUST_HAPPEN if not verdict.figures[name]] == [], str(verdict)


@pytest.mark.parametrize("guard", GUARDS)
def test_what_a_guard_takes_out_still_exists(guard):
    try:
        GUARDS[guard]()
    finally:
        patch.stopall()
