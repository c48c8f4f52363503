"""Checks on the stores and the services, and their repair."""
