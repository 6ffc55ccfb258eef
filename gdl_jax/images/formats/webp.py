"""WebP, read lossy or lossless and always written lossless."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL.WebPImagePlugin import WebPImageFile

from gdl_jax.errors import GdlError
from gdl_jax.images.formats import pillow
from gdl_jax.images.metadata import Metadata, metadata_of
from gdl_jax.images.picture import Picture


def read_header(path: Path) -> Picture:
    with pillow.open_as(WebPImageFile, path) as image:
        if image.n_frames > 1:
            raise GdlError("it is animated; save its frames as a TIFF stack or separate files")
        return Picture(path, "webp", (pillow.page_of(image),))


def read_pages(picture: Picture) -> Iterator[np.ndarray]:
    with pillow.open_as(WebPImageFile, picture.path) as image:
        yield pillow.decode(image)


def read_metadata(path: Path) -> Metadata:
    with pillow.open_as(WebPImageFile, path) as image:
        return pillow.metadata_in(image)


def write(picture: Picture, path: Path, pages: Iterator[np.ndarray]) -> None:
    metadata = metadata_of(picture)
    (pixels,) = pages
    pillow.to_image(pixels, picture.pages[0]).save(
        path,
        "WEBP",
        lossless=True,
        exact=True,  # Keeps the colour under transparent pixels.
        quality=25,  # Effort, when lossless.
        exif=metadata.exif_with_dpi(),
        xmp=metadata.xmp,
        # WebP stores gray as RGB, which a gray profile does not describe.
        icc_profile=b"" if metadata.icc[16:20] == b"GRAY" else metadata.icc,
    )
