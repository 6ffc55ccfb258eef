"""Config files, and the `--config.NAME=VALUE` options that override them."""

import difflib
import runpy
from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

from gdl_jax.errors import GdlError, option
from gdl_jax.model.grow import obstacle
from gdl_jax.training.config import Config, Custom
from gdl_jax.weights.file import load


def load_config(name_or_path: str, overrides: Mapping[str, str] | None = None) -> Config:
    """The `config` that a Python file or a shipped config defines, with text overrides by name."""
    path = Path(name_or_path)
    if not path.is_file():
        package = find_spec("gdl_jax.configs")
        folders = package.submodule_search_locations or [] if package else []
        shipped = {file.stem: file for folder in folders for file in Path(folder).glob("[!_]*.py")}
        if name_or_path not in shipped:
            names = ", ".join(sorted(shipped))
            raise GdlError(f"no such config file as {path}; shipped configs: {names}")
        path = shipped[name_or_path]
    try:
        config = runpy.run_path(str(path)).get("config")
    except Exception as error:  # the file is the user's own code
        raise GdlError(f"{path}: {error}") from error
    if not isinstance(config, Config):
        raise GdlError(f"{path} must set `config` to a gdl_jax.training.config.Config")
    return override(config, overrides or {})


def override(config: Config, overrides: Mapping[str, str]) -> Config:
    """Set options by dotted name, from their text."""
    kinds = {name: kind for name, kind, _ in _options(config)}
    values = {}
    for name, text in overrides.items():
        if name not in kinds:
            nearest = option(f"config.{_nearest(name, list(kinds))}")
            raise GdlError(
                f"no such option as {option(f'config.{name}')}; the nearest is {nearest}"
            )
        try:
            values[name] = _parse(text, kinds[name])
        except ValueError as error:
            raise GdlError(f"{option(f'config.{name}')} takes {error}, not {text!r}") from None
    if "steps" in values:
        values.setdefault("minutes", None)
    start = values.get("start_from", config.start_from)
    if not start or sum(name.startswith("model.") for name in values) in (
        0,
        len(vars(config.model)),
    ):
        return _replaced(config, values)
    # Changes to the architecture apply to the starting model's, unless they fit as they are.
    try:
        trained = load(start).architecture
    except GdlError:  # a run that resumes has no need of it, and a new one will say so
        return _replaced(config, values)
    changed = _replaced(config.model, values, "model.")
    if obstacle(trained, changed):
        changed = _replaced(trained, values, "model.")
    if problem := obstacle(trained, changed):
        raise GdlError(problem)
    return _replaced(config, values | {f"model.{name}": v for name, v in vars(changed).items()})


def flatten(config: Config) -> dict[str, Any]:
    """Every option by dotted name, as JSON would give it back."""
    return {name: list(v) if isinstance(v, tuple) else v for name, _, v in _options(config)}


def as_text(value: object) -> str:
    """A value from `flatten`, as `override` reads it."""
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def _options(group: Any, prefix: str = "") -> Iterator[tuple[str, Any, Any]]:
    for name, kind in get_type_hints(type(group)).items():
        value = getattr(group, name)
        if kind is Custom:
            continue
        if is_dataclass(value):
            yield from _options(value, f"{prefix}{name}.")
        else:
            yield prefix + name, kind, value


def _replaced(group: Any, values: dict[str, Any], prefix: str = "") -> Any:
    """All changes at once, since a group checks its options against each other."""
    changes = {
        name: _replaced(old, values, f"{prefix}{name}.")
        if is_dataclass(old)
        else values.get(prefix + name, old)
        for name, old in vars(group).items()
    }
    return replace(group, **changes)


def _nearest(name: str, names: list[str]) -> str:
    def likeness(known: str) -> float:
        spellings = (known, known.rpartition(".")[2])
        return max(difflib.SequenceMatcher(None, name, text).ratio() for text in spellings)

    return max(names, key=likeness)


def _parse(text: str, kind: Any) -> Any:
    """Raises ValueError, with a description of what was wanted."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType and NoneType in arguments:
        return None if text.lower() == "none" else _parse(text, arguments[0])
    if origin is tuple:
        items = (item.strip(" '\"") for item in text.strip("()[]").split(","))
        return tuple(_parse(item, arguments[0]) for item in items if item)
    if origin is Literal or kind is bool:
        choices = {str(choice).lower(): choice for choice in arguments or (True, False)}
        if text.lower() not in choices:
            raise ValueError(" or ".join(choices))
        return choices[text.lower()]
    try:
        return int(float(text)) if kind is int and float(text).is_integer() else kind(text)
    except ValueError:
        raise ValueError("a whole number" if kind is int else "a number") from None
