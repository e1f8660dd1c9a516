"""Who may use an install."""
