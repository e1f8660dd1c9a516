import pytest

from tests.postgres import binaries
from tests.soak.harness import Options, soak
from tests.support import require


@pytest.mark.timeout(400)
def test_a_short_soak_has_no_duplicate_no_withdrawn_post_and_no_silent_slot(tmp_path):
    require(binaries(), "PostgreSQL's initdb")
    verdict = soak(Options("postgresql", publications=150, ahead=22), tmp_path)
    assert verdict.passed, str(verdict)
    assert verdict.figures["published"] >= 100 and verdict.figures["database crashes"], str(verdict)
    assert verdict.figures["published directly on LinkedIn"], str(verdict)
