"""What pages and listings show. Nothing here changes anything."""
