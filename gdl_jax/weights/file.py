"""The portable model file: one .npz of named float32 arrays and a JSON header, with no pickle."""

import difflib
import json
import os
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import jax
import numpy as np

from gdl_jax.atomic import atomic_path
from gdl_jax.errors import GdlError
from gdl_jax.model.architecture import Architecture
from gdl_jax.model.leaves import from_named_leaves, named_leaves
from gdl_jax.model.parameters import Model, abstract_model

FORMAT_VERSION = 4
BUNDLED = Path(__file__).with_name("bundled")


def save(
    model: Model,
    path: str | os.PathLike[str],
    training: dict[str, Any] | None = None,
    *,
    overwrite: bool = False,
) -> None:
    """Write a model atomically, with `training`, any JSON that says how it was trained."""
    header = {
        "format_version": FORMAT_VERSION,
        "architecture": asdict(model.architecture),
        "training": training or {},
    }
    arrays = {name: np.asarray(leaf, np.float32) for name, leaf in named_leaves(model).items()}
    _check(model.architecture, arrays)
    with atomic_path(Path(path), overwrite=overwrite) as partial, partial.open("wb") as file:
        np.savez(file, header=json.dumps(header), **arrays)  # type: ignore[arg-type]


def load(name_or_path: str | os.PathLike[str]) -> Model:
    """A bundled model by name, or the model in a file or in a work directory."""
    return jax.device_put(_read(name_or_path)[0])


def how_trained(name_or_path: str | os.PathLike[str]) -> dict[str, Any]:
    """What a model file records of its training: the config, the steps and the validation score."""
    return _read(name_or_path)[1]


def _locate(name_or_path: str | os.PathLike[str]) -> Path:
    names = sorted(file.stem for file in BUNDLED.glob("*.npz"))
    if name_or_path in names:
        if Path(name_or_path, "model.npz").exists():
            raise GdlError(
                f"{name_or_path} is both a bundled model and a work directory here; "
                f"write ./{name_or_path} or {BUNDLED / name_or_path}.npz"
            )
        return BUNDLED / f"{name_or_path}.npz"
    path: Any = Path(name_or_path).expanduser()
    if "://" in str(name_or_path):
        from etils import epath

        path = epath.Path(name_or_path)
    path = path / "model.npz" if path.is_dir() else path
    if not path.exists():
        options = difflib.get_close_matches(str(name_or_path), names, 1) or names
        raise GdlError(f"no such model file as {path}; bundled: {', '.join(options)}")
    return path


def _read(name_or_path: str | os.PathLike[str]) -> tuple[Model, dict[str, Any]]:
    path = _locate(name_or_path)
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            header = json.loads(archive["header"].item())
            if header["format_version"] > FORMAT_VERSION:
                raise GdlError(
                    f"its format version {header['format_version']} is newer than this "
                    f"gdl-jax's {FORMAT_VERSION}; upgrade gdl-jax"
                )
            arrays = {name: archive[name] for name in archive.files if name != "header"}
        return _check(Architecture(**header["architecture"]), arrays), header["training"]
    except GdlError as error:
        raise GdlError(f"cannot load {path}: {error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise GdlError(
            f"cannot load {path}: it is truncated or is not a gdl-jax model "
            "(`gdl import` converts a PyTorch checkpoint)"
        ) from error


def _check(architecture: Architecture, arrays: dict[str, np.ndarray]) -> Model:
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            raise GdlError(f"{name} holds NaN or infinite weights")
    return from_named_leaves(abstract_model(architecture), arrays)
