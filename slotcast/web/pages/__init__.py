"""The dashboard's pages, one module a subject. They only read; their scripts write through the JSON API."""
