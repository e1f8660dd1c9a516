"""Timings, each beside its peers. See docs/performance.md."""
