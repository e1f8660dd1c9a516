"""The demo: a small install of its own, pointed at the sandbox."""
