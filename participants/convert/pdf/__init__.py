"""Readers for PDFs and images. Each page is read by itself, and the pages are then joined."""
