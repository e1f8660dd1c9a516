"""The accounts that an owner can post to, and the clients that reach them."""
