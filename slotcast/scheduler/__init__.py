"""The scheduler: turns live automations' slots into runs and jobs."""
