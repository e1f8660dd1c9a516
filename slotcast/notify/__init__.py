"""Telling a person: alerts, reminders and digests, by Telegram and e-mail."""
