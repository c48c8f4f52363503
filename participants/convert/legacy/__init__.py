"""Readers for the binary Office formats, and for RTF."""
