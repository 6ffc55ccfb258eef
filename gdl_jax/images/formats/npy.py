"""NumPy arrays. A last axis of 1, 3 or 4 holds the samples; leading axes make a stack."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gdl_jax.errors import GdlError
from gdl_jax.images.metadata import Metadata
from gdl_jax.images.picture import Page, Picture


def _mapped(path: Path) -> np.ndarray:
    """The array as (..., H, W, samples), not yet read."""
    array = np.load(path, mmap_mode="r", allow_pickle=False)
    if array.ndim < 2:
        raise GdlError(f"an array of shape {array.shape} is not a picture")
    return array if array.ndim > 2 and array.shape[-1] in (1, 3, 4) else array[..., None]


def read_header(path: Path) -> Picture:
    array = _mapped(path)
    *stack, height, width, samples = array.shape
    pages = (Page.plain(height, width, samples, array.dtype),) * (array.size and math.prod(stack))
    return Picture(path, "npy", pages, np.load(path, mmap_mode="r").shape)


def read_pages(picture: Picture) -> Iterator[np.ndarray]:
    for index in np.ndindex(_mapped(picture.path).shape[:-3]):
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
