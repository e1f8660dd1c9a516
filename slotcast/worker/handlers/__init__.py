"""One handler per kind of job. Each must be safe to run twice."""
