"""`python -m slotcast`"""

from slotcast.cli import main

main()
