"""Read-only answers, for listings and pages."""
