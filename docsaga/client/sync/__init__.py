"""`sync`: keeps a mirror of a source current."""
