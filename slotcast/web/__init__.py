"""The dashboard and the JSON API: thin routes over the actions."""
