import pytest

from benchmarks.wide.coverage import require_complete
from benchmarks.wide.script import SCRIPT


def test_it_times_every_command_and_route():
    require_complete(SCRIPT)


def test_it_names_what_it_leaves_out():
    dropped = ("keys rotate", "GET /posts/$post", "PATCH /api/runs/$run")
    with pytest.raises(SystemExit) as refusal:
        require_complete([step for step in SCRIPT if step.line not in dropped])
    missing = str(refusal.value).split("\n  ")[1:]
    assert missing == ["GET /posts/{post_id}", "PATCH /api/runs/{run_id}", "slotcast keys rotate"]
