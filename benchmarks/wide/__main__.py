import sys

from benchmarks.wide import DATABASES, compare_features, main

if sys.argv[1:2] == ["features"]:
    compare_features("SQLite", lambda: None, by_processor="cpu" in sys.argv)
else:
    main(sys.argv[1:] or DATABASES)
