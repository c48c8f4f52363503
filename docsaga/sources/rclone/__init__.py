"""`rclone:REMOTE:PATH` as a source, read with the user's own rclone and its configuration.

address     what the user typed, and how it is shown without its secrets
daemon      the one rclone process, and calls to its API
remote      the three things that are asked of a remote: list a folder, look at a file, download it
tree        a whole listing, made folder by folder
exports     documents that are made anew for each read, without their dates
source      what a mirror or a `run` sees
"""
