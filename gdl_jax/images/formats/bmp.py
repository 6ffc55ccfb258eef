"""BMP. Pillow reads more kinds of it, and imagecodecs writes alpha so that it reads back."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL.BmpImagePlugin import BmpImageFile

from gdl_jax.images.formats import pillow
from gdl_jax.images.metadata import Metadata, dpi_of, metadata_of
from gdl_jax.images.picture import Picture


def read_header(path: Path) -> Picture:
    with pillow.open_as(BmpImageFile, path) as image:
        return Picture(path, "bmp", (pillow.page_of(image),))


def read_pages(picture: Picture) -> Iterator[np.ndarray]:
    with pillow.open_as(BmpImageFile, picture.path) as image:
        yield pillow.decode(image)


def read_metadata(path: Path) -> Metadata:
    with pillow.open_as(BmpImageFile, path) as image:
        x, y = image.info.get("dpi", (0, 0))
        return Metadata(dpi=dpi_of(x, y, 2))


def write(picture: Picture, path: Path, pages: Iterator[np.ndarray]) -> None:
    from imagecodecs import bmp_encode

    (pixels,) = pages
    data = bytearray(bmp_encode(pixels[..., 0] if pixels.shape[2] == 1 else pixels))
    # The encoder takes one spacing for both axes.
    data[38:46] = np.array(metadata_of(picture).pixels_per_metre() or (0, 0), "<i4").tobytes()
    if pixels.shape[2] == 1:  # It also sets each palette entry's fourth byte, which must be 0.
        data[57 : 54 + 4 * 256 : 4] = bytes(256)
    path.write_bytes(data)
