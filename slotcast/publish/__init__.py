"""One publication per run and account: send, look up, withdraw, confirm."""
