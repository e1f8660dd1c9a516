"""Pulling PostFast's figures, and reporting them."""
