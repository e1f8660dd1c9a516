"""What to say and show: scripts, hooks, model-written copy, photos, and the checks on them."""
