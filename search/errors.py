"""The one exception that stands for a user's mistake."""


class InputError(ValueError):
    """Bad input. The message names the file, the line and the cure, and is shown without a traceback."""
