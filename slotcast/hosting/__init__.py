"""Running on somebody's platform: its configuration, and one call of a cloud function."""
