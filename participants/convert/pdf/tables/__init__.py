"""Finds the tables among the words and rules of a page, typed or scanned."""
