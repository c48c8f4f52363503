"""Requests and queries: the one way in. The command line, HTTP, Python and the mirror all call it."""
