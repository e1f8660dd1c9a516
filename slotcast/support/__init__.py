"""Small helpers that every layer uses: the clock, errors, settings, logs."""
