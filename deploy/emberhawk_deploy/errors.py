"""The installer's one error."""


class DeployError(Exception):
    """The text is one line that names the cause and, where there is one, the remedy."""
