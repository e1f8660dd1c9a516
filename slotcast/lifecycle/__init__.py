"""A run's way: make it, hand it over, follow it up, and what an edit or a mend means for it."""
