"""Docling as a reader of whole files, here or on a server, its document model, and the way it is imported."""
