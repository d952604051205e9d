"""Errors, files, progress and wording, for every layer."""
