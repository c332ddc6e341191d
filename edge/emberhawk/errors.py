"""The error that a user can mend."""


class InputError(ValueError):
    """Unusable input. The text is one line that names the file or source, and the cause."""
