"""A cause that is mended in time costs no post."""
