"""Runs: one per slot, with the jobs that work on them and the notices that they raise."""
