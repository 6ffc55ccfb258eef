"""The error that bad input raises."""


class GdlError(ValueError):
    """Input that cannot be used. The message is one line and names the cause."""
