"""Writing a file so that it is either whole or untouched."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gdl_jax.errors import GdlError, option


def refuse_existing(path: Path, overwrite: bool) -> None:
    """Raise unless `path` may be written."""
    if path.is_dir():
        raise GdlError(f"{path} is a folder; name a file")
    if path.exists() and not overwrite:
        raise GdlError(f"{path} exists; pass {option('overwrite', True)} to replace it")


@contextmanager
def atomic_path(path: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yield a hidden file to write to, which becomes `path` if the block succeeds.

    A link is written through, and a file that is replaced keeps its permissions and its owner.
    """
    refuse_existing(path, overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    target = path.resolve()
    partial = target.with_name(f".partial-{secrets.token_hex(4)}{path.suffix}")
    try:
        partial.touch(0o600 if target.exists() else 0o666)
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        refuse_existing(path, overwrite)
        if target.exists():
            with suppress(PermissionError, AttributeError):  # only root may, and not on Windows
                os.chown(partial, target.stat().st_uid, target.stat().st_gid)
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, partial, str(partial)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        with suppress(OSError):
            partial.unlink()
