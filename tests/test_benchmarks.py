from importlib import import_module
from pathlib import Path

import benchmarks
from benchmarks.wide.coverage import untimed
from benchmarks.wide.script import SCRIPT


def test_every_benchmark_imports():
    folder = Path(benchmarks.__file__).parent
    for file in [*folder.glob("[!_]*.py"), *folder.glob("wide/[!_]*.py")]:
        import_module(".".join(file.relative_to(folder.parent).with_suffix("").parts))


def test_the_wide_benchmark_names_what_it_leaves_out():
    dropped = ("keys rotate", "GET /posts/$post", "PATCH /api/runs/$run")
    missing = set(untimed([step for step in SCRIPT if step.line not in dropped])) - set(untimed(SCRIPT))
    assert missing == {"GET /posts/{post_id}", "PATCH /api/runs/{run_id}", "slotcast keys rotate"}
