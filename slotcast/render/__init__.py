"""Slide descriptions in, bytes out. No database and no network."""
