"""Tables, migrations, queries and media files: the only source of truth."""
