"""What bad input raises, and how messages name options."""

from collections.abc import Iterator
from contextlib import contextmanager

_as_flags = False


class GdlError(ValueError):
    """Input that cannot be used. The message is one line and names the cause."""


class NoiseWarning(UserWarning):
    """The noise could not be told from the picture, which was left as it was."""


class Cancelled(Exception):
    """The caller asked for the work to stop."""


def option(name: str, value: object = None) -> str:
    """An option as the user writes it: a Python argument, or under the command, a flag."""
    if not _as_flags:
        return name if value is None else f"{name}={value!r}"
    flag = "--" + (name if name.startswith("config.") else name.replace("_", "-"))
    return flag if value is None or (value is True and "." not in name) else f"{flag}={value}"


@contextmanager
def options_as_flags() -> Iterator[None]:
    global _as_flags
    _as_flags = True
    try:
        yield
    finally:
        _as_flags = False
