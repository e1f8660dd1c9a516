"""Saving a change, and what it does to runs and to the posts that they have handed over."""
