"""Writing a file so that it is either whole or untouched."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gdl_jax.errors import GdlError


def refuse_existing(path: Path, overwrite: bool) -> None:
    """Raise unless `path` may be written."""
    if path.is_dir():
        raise GdlError(f"{path} is a folder; name a file")
    if path.exists() and not overwrite:
        raise GdlError(f"{path} exists; pass --overwrite to replace it")


@contextmanager
def atomic_path(path: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yield a hidden sibling of `path` to write to, which becomes `path` if the block succeeds."""
    refuse_existing(path, overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{secrets.token_hex(4)}{path.suffix}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        refuse_existing(path, overwrite)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
