"""The reader for PowerPoint presentations."""
