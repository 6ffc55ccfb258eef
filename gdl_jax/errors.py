"""What bad input raises, and how messages name options."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_as_flags = False
_collected = ContextVar[list[str] | None]("collected", default=None)


class GdlError(ValueError):
    """Input that cannot be used. The message is one line and names the cause."""


class NoiseWarning(UserWarning):
    """The noise could not be told from the picture, which was left as it was."""


class Cancelled(Exception):
    """The caller asked for the work to stop."""


def warn_of_noise(message: str) -> None:
    if (messages := _collected.get()) is None:
        warnings.warn(message, NoiseWarning, stacklevel=2)
    else:
        messages.append(message)


@contextmanager
def collected_noise_warnings() -> Iterator[list[str]]:
    """The messages of this task alone. `catch_warnings` would mix up those of several threads."""
    messages: list[str] = []
    token = _collected.set(messages)
    try:
        yield messages
    finally:
        _collected.reset(token)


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
