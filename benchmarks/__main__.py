"""`make bench`, or `make bench ONLY="queue slots"`: Slotcast beside its peers, in one run."""

import sys
from importlib import import_module

DEFAULT = ["slots", "scheduler", "queue", "render", "reads", "linkedin"]

for name in sys.argv[1:] or DEFAULT:
    print(f"\n== {name}", flush=True)
    import_module(f"benchmarks.{name}").main()
