"""The upload participant: it claims a folder in a destination, copies files into it, and takes them out again."""
