"""Slotcast: social-media posts that go out on time, once."""
