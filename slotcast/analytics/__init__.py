"""How published posts did."""
