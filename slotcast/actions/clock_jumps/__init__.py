"""A clock that was wrong: noticing that it went back, and undoing what it caused."""
