import sys

from benchmarks.wide import DATABASES, main

main(sys.argv[1:] or DATABASES)
