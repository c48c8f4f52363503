"""Where files come from: folders and prefixes of stores, and what is found in them."""
