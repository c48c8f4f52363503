"""Readers for mail and web archives."""
