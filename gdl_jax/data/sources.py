"""A source of pictures: a folder, a named set, `builtin` or `tfds:NAME`."""

import difflib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gdl_jax.data.named import ORIGINS, builtin_files, named_files
from gdl_jax.data.tfds import open_tfds
from gdl_jax.errors import GdlError, option
from gdl_jax.images import find_pictures, open_picture, read_unit, to_unit


@dataclass(frozen=True)
class Source:
    """`load(i)` gives the planes of `names[i]` as float32 (H, W, channels) with white at 1.

    In a source of pairs each plane has twice the channels: noisy, then clean.
    """

    names: tuple[str, ...]
    load: Callable[[int], list[np.ndarray]]


def open_source(
    spec: str, channels: int, *, flag: str, clean: str | None = None, smallest: int = 1
) -> Source:
    """Open a source without decoding it.

    Args:
        spec: names joined by `+`, `tfds:NAME[@SPLIT]` or a folder. Names win: write `./bsd68` for
            a folder.
        channels: 1 or 3.
        flag: the option that gave `spec`, for error messages.
        clean: a folder holding the clean partner of each file in the folder `spec`.
        smallest: pictures with a shorter side are refused.
    """
    if spec.startswith("tfds:") and clean is None:
        return _tfds_source(spec, channels, smallest)
    names, files = _files(spec, flag)
    groups = [[file] for file in files]
    if clean is not None:
        partners = _partners(names, clean, option("config.data.clean"))
        groups = [[file, partner] for file, partner in zip(files, partners, strict=True)]
    for group in groups:
        sizes = [[page.shape[:2] for page in open_picture(file).pages] for file in group]
        if sizes[0] != sizes[-1]:
            raise GdlError(f"{group[0]} and {group[-1]} differ in size, so they are not a pair")
        for size in sizes[0]:
            _check_size(str(group[0]), size, smallest)
    return Source(names, lambda index: read_unit(groups[index], channels))


def paired_files(noisy: str, clean: str) -> list[tuple[str, Path, Path]]:
    """The name of each picture in a folder, its file, and its clean partner's."""
    names, files = _files(noisy, option("data"))
    return list(zip(names, files, _partners(names, clean, option("clean")), strict=True))


def _files(spec: str, flag: str) -> tuple[tuple[str, ...], list[Path]]:
    if set(names := spec.split("+")) <= {"builtin", *ORIGINS}:
        sets = (builtin_files() if name == "builtin" else named_files(name, flag) for name in names)
        files = [file for found in sets for file in found]
        return tuple(file.name for file in files), files
    folder = Path(spec).expanduser()
    if not folder.exists():
        known = ["builtin", *ORIGINS]
        options = difflib.get_close_matches(spec, known, 1) or known
        raise GdlError(f"{flag}: no such folder as {spec}; named sets: {', '.join(options)}")
    files = find_pictures(folder)
    return tuple(file.relative_to(folder).as_posix() for file in files), files


def _partners(names: tuple[str, ...], clean: str, flag: str) -> list[Path]:
    """The clean file with the same relative path as each noisy one, whatever its suffix."""
    clean_names, files = _files(clean, flag)
    exact = dict(zip(clean_names, files, strict=True))
    by_stem = {Path(name).with_suffix(""): file for name, file in exact.items()}
    partners = []
    for name in names:
        if not (partner := exact.get(name) or by_stem.get(Path(name).with_suffix(""))):
            raise GdlError(f"{name} has no clean picture of the same name in {clean}")
        partners.append(partner)
    return partners


def _tfds_source(spec: str, channels: int, smallest: int) -> Source:
    examples, key = open_tfds(spec.removeprefix("tfds:"))

    def load(index: int) -> list[np.ndarray]:
        pixels = examples[index][key]
        _check_size(f"example {index} of {spec}", pixels.shape[:2], smallest)
        return [to_unit(pixels, channels)]

    return Source(tuple(map(str, range(len(examples)))), load)


def _check_size(name: str, size: tuple[int, ...], smallest: int) -> None:
    if min(size) < smallest:
        raise GdlError(
            f"{name} is {size[1]}×{size[0]}, smaller than the {smallest}×{smallest} crop; "
            f"remove it or pass {option('config.data.crop', min(size))}"
        )
