"""`make bench`, or `make bench ONLY="queue slots"`: Slotcast beside its peers, in one run."""

import sys
from importlib import import_module

from slotcast.cli import collect_less

DEFAULT = [
    "slots",
    "scheduler",
    "queue",
    "post_queue",
    "render",
    "reads",
    "burst",
    "rush",
    "repeats",
    "hooks",
    "recovery",
    "wide",
]

collect_less()  # as in every `slotcast` process

for name in sys.argv[1:] or DEFAULT:
    print(f"\n== {name}", flush=True)
    import_module(f"benchmarks.{name}").main()
