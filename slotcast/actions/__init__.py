"""What a person can do, written once for the command line, the dashboard and Telegram."""
