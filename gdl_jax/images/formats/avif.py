"""AVIF, at the 8 bits that Pillow reads and writes."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL.AvifImagePlugin import AvifImageFile

from gdl_jax.errors import GdlError
from gdl_jax.images.formats import pillow
from gdl_jax.images.metadata import Metadata, metadata_of
from gdl_jax.images.picture import Picture

QUALITY = 90
_HIGH_DEPTH = 0x40  # in the third byte of the codec's configuration


def read_header(path: Path) -> Picture:
    with path.open("rb") as file:
        codec = re.search(rb"av1C..(.)", file.read(1 << 16), re.DOTALL)
    if codec and codec[1][0] & _HIGH_DEPTH:
        raise GdlError("it has over 8 bits; convert it with `avifdec --depth 16 IN OUT.png`")
    with pillow.open_as(AvifImageFile, path) as image:
        if image.n_frames > 1:
            raise GdlError("it is animated; save its frames as a TIFF stack or separate files")
        return Picture(path, "avif", (pillow.page_of(image),))


def read_pages(picture: Picture) -> Iterator[np.ndarray]:
    with pillow.open_as(AvifImageFile, picture.path) as image:
        yield pillow.decode(image)


def read_metadata(path: Path) -> Metadata:
    with pillow.open_as(AvifImageFile, path) as image:
        return pillow.metadata_in(image)


def write(picture: Picture, path: Path, pages: Iterator[np.ndarray]) -> None:
    metadata = metadata_of(picture)
    (pixels,) = pages
    pillow.to_image(pixels, picture.pages[0]).save(
        path,
        "AVIF",
        quality=picture.quality or QUALITY,
        subsampling="4:0:0" if picture.channels == 1 else "4:4:4",
        exif=metadata.exif_with_dpi(),
        xmp=metadata.xmp,
        icc_profile=metadata.icc,
    )
