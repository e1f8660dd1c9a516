"""The way in for assistants: the Model Context Protocol, over the same actions as every other way."""
