"""The fault soak: `python -m tests.soak`."""
