"""Where files come from: folders that are walked, and what is found in them."""
