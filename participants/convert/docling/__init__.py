"""Docling as a reader of whole files, here or on a server, and its document format as an output."""
