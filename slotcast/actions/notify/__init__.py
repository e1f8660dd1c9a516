"""Telling a person, by Telegram and e-mail, and hearing back."""
