"""A user's own programs, run on files: the kind `command`."""
