"""Readers for the formats that are text: HTML, EPUB, Markdown, CSV and plain text."""
