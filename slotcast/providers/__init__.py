"""One thin client per outside service. No database, and no retries: the jobs table does those."""
