"""Finding picture files and opening them."""

import os
import re
from dataclasses import replace
from pathlib import Path

from gdl_jax.errors import GdlError
from gdl_jax.images.axes import Layout
from gdl_jax.images.foreign import way_to_convert
from gdl_jax.images.formats import BY_SUFFIX, FORMATS
from gdl_jax.images.picture import Page, Picture, codec, reading

MAX_PIXELS = 500_000_000  # In one plane.
_KINDS = "PNG, TIFF, JPEG, WebP, AVIF, BMP, PNM or .npy"


def find_pictures(folder: Path, *, foreign: bool = False) -> list[Path]:
    """Every picture under `folder`, sorted, without hidden files and folders.

    `foreign` takes in those of kinds that cannot be read.
    """
    if not folder.is_dir():
        raise GdlError(f"{folder} {'is not a folder' if folder.exists() else 'does not exist'}")
    found = []
    visited = set()
    for parent, folders, names in os.walk(folder, onerror=_refuse_folder, followlinks=True):
        visited.add(Path(parent).resolve())  # So that a link to a folder above ends the walk.
        folders[:] = [
            name
            for name in sorted(folders)
            if not name.startswith(".") and Path(parent, name).resolve() not in visited
        ]
        paths = (Path(parent, name) for name in names if not name.startswith("."))
        found += [
            path
            for path in paths
            if path.suffix.lower() in BY_SUFFIX or (foreign and way_to_convert(path))
        ]
    if not found:
        raise GdlError(f"{folder} holds no pictures ({_KINDS})")
    return sorted(found)


def _refuse_folder(error: OSError) -> None:
    raise GdlError(f"cannot read {error.filename}: {error.strerror}")


def open_picture(path: Path, axes: str | None = None, no_data: float | None = None) -> Picture:
    """Read a file's header, telling its format by content. No pixel is decoded.

    `axes` and `no_data` replace the file's own.
    """
    with reading(path):
        with path.open("rb") as file:
            start = file.read(16)
        module = next((f.module for f in FORMATS if re.match(f.signature, start, re.DOTALL)), None)
        if module is None:
            cause = way_to_convert(path) or f"it is not a {_KINDS} file"
            raise GdlError(cause if start else "it is empty")
        picture: Picture = codec(module).read_header(path)
        if not picture.pages:
            raise GdlError("it holds no pixels")
        if axes is not None:
            picture = _with_axes(picture, axes.upper())
        for page in set(picture.pages):
            _check_page(page)
    return picture if no_data is None else replace(picture, no_data=no_data)


def _with_axes(picture: Picture, axes: str) -> Picture:
    if picture.format == "npy":
        return codec("npy").read_header(picture.path, axes)
    if len(set(picture.pages)) > 1:
        raise GdlError("its pages differ in size or type, so they have no axes in common")
    if picture.planar and len(axes) > 2 and axes.endswith("YX"):
        axes = axes[:-3] + "YX" + axes[-3]
    return replace(picture, given=Layout.of(picture.shape, axes))


def _check_page(page: Page) -> None:
    if 0 in page.shape:
        raise GdlError("it holds no pixels")
    if page.dtype.kind not in "iuf":
        raise GdlError(f"it holds {page.dtype.name} values, not integers or floats")
    if page.height * page.width > MAX_PIXELS:
        limit = MAX_PIXELS // 10**6
        raise GdlError(f"{page.width}×{page.height} is over the limit of {limit} megapixels")
