"""Checks that a config's options get however they are set."""

import math
import numbers
import os
from dataclasses import is_dataclass
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from gdl_jax.errors import GdlError

_WORDS = {int: "a whole number", float: "a number", str: "text", bool: "True or False"}


def require(holds: bool, message: str) -> None:
    if not holds:
        raise GdlError(message)


def require_positive(options: object, prefix: str, *names: str) -> None:
    for name in names:
        value = getattr(options, name)
        holds = value is None or 0 < value < math.inf
        require(holds, f"{prefix}{name} must be positive, not {value}")


def conform(group: Any, prefix: str) -> None:
    """Give each field of a frozen dataclass its declared type, or refuse its value."""
    for name, kind in get_type_hints(type(group)).items():
        value = getattr(group, name)
        try:
            object.__setattr__(group, name, _as(kind, value))
        except TypeError as error:
            raise GdlError(f"{prefix}{name} takes {error}, not {value!r}") from None


def _as(kind: Any, value: Any) -> Any:
    """Raises TypeError, with a description of what was wanted."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (UnionType, Union):
        return None if value is None else _as(arguments[0], value)
    if origin is tuple:
        items = value if isinstance(value, tuple | list) else [value]
        return tuple(_as(arguments[0], item) for item in items)
    if origin is Literal:
        if value not in arguments:
            raise TypeError(" or ".join(map(str, arguments)))
        return value
    if is_dataclass(kind) and isinstance(value, kind):  # type: ignore[arg-type]
        return value
    number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    fits = {
        int: number and value % 1 == 0,
        float: number,
        str: isinstance(value, str | os.PathLike),
        bool: value in (True, False),
    }
    if not fits.get(kind):
        raise TypeError(_WORDS.get(kind, f"a {kind.__name__}"))
    return kind(value)
