"""NumPy arrays, which do not name their axes."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from gdl_jax.errors import GdlError
from gdl_jax.images.axes import Layout
from gdl_jax.images.metadata import Metadata
from gdl_jax.images.picture import Page, Picture


def _mapped(path: Path) -> np.ndarray:
    return np.load(path, mmap_mode="r", allow_pickle=False)


def read_header(path: Path, axes: str | None = None) -> Picture:
    array = _mapped(path)
    if array.ndim < 2:
        raise GdlError(f"an array of shape {array.shape} is not a picture")
    layout = Layout.of(array.shape, axes)
    with_samples = layout.axes[-3:] in ("YXS", "YXC")
    *stack, height, width, samples = array.shape + (1,) * (not with_samples)
    page = Page.plain(height, width, samples, array.dtype)
    if not layout.axes.endswith("S"):
        page = replace(page, colour="gray", extras=0)
    return Picture(
        path, "npy", (page,) * (array.size and math.prod(stack)), array.shape, given=layout
    )


def read_pages(picture: Picture) -> Iterator[np.ndarray]:
    shape = picture.shape
    stack = next(shape[:n] for n in range(len(shape)) if math.prod(shape[:n]) == len(picture.pages))
    for index in np.ndindex(stack):
        # Mapped afresh, so that the pages already read do not stay resident.
        yield np.array(_mapped(picture.path)[index], order="C")


def read_metadata(path: Path) -> Metadata:
    return Metadata()


def write(picture: Picture, path: Path, pages: Iterator[np.ndarray]) -> None:
    header = {"descr": picture.dtype.str, "fortran_order": False, "shape": picture.shape}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for pixels in pages:
            pixels.tofile(file)
