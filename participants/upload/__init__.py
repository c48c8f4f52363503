"""Uploads: claiming a folder in a destination, copying files into it, and undoing that."""
