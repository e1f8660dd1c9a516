"""The worker: leases jobs, one per thread, and does the upkeep."""
