"""Backup, restore, and posting nothing twice afterwards."""
