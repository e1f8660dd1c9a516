"""Telegram as a way in: the presses of its buttons become actions."""
