"""A backup file: writing it, and loading it into an empty install."""
