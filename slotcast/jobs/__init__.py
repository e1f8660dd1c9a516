"""The leased jobs table. It knows nothing about posts."""
