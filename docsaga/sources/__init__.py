"""Where files come from: folders, prefixes of stores and rclone's remotes, and what is found in them."""
