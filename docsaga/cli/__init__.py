"""The command line. A command imports what it alone needs inside its function, so that every other starts quickly."""
