"""What the formats that Pillow decodes have in common."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image

from gdl_jax.images.metadata import (
    EXIF_PREFIX,
    RESOLUTION_UNIT,
    X_RESOLUTION,
    Y_RESOLUTION,
    Metadata,
    dpi_of,
    quietly,
)
from gdl_jax.images.picture import Page


def open_as[Opened: Image.Image](kind: Callable[[Any], Opened], path: Path | IO[bytes]) -> Opened:
    """Read a header without Pillow's size limit, which is lower than ours and process-wide."""
    # The warnings are about flawed EXIF, which is copied as it is.
    with quietly():
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            return kind(path)
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def _has_gray_ramp(image: Image.Image) -> bool:
    """Pillow takes a BMP's gray ramp for colours when its unused fourth bytes are set."""
    if image.palette is None or image.palette.rawmode != "BGRX":
        return False
    colours = np.frombuffer(bytes(image.palette.palette), np.uint8).reshape(-1, 4)[:, :3]
    ramp = [0, 255] if len(colours) == 2 else range(len(colours))
    return bool(np.equal(colours.T, ramp).all())


def _true_mode(image: Image.Image) -> str:
    if image.mode == "P" and _has_gray_ramp(image):
        return "L"
    return {"1": "L", "P": "RGB"}.get(image.mode, image.mode)


def page_of(image: Image.Image) -> Page:
    page = Page.plain(image.height, image.width, Image.getmodebands(_true_mode(image)), np.uint8)
    return replace(page, colour="CMYK", extras=0) if image.mode == "CMYK" else page


def decode(image: Image.Image) -> np.ndarray:
    """The pixels, after which the image is closed to free Pillow's copy of them."""
    mode = _true_mode(image)
    pixels = np.array(image if mode == image.mode else image.convert(mode))
    image.close()
    return pixels


def to_image(pixels: np.ndarray, page: Page) -> Image.Image:
    mode = "CMYK" if page.colour == "CMYK" else ("L", "LA", "RGB", "RGBA")[page.samples - 1]
    return Image.frombytes(mode, (page.width, page.height), np.ascontiguousarray(pixels).data)


def metadata_in(image: Image.Image, dpi: tuple[float, float] | None = None) -> Metadata:
    """The image's metadata. Its spacing is `dpi`, or else the one in its EXIF."""
    exif, icc, xmp = (image.info.get(key) or b"" for key in ("exif", "icc_profile", "xmp"))
    metadata = Metadata(exif.removeprefix(EXIF_PREFIX), icc, xmp)
    tags = metadata.exif_tags()
    stated = dpi_of(tags.get(X_RESOLUTION), tags.get(Y_RESOLUTION), tags.get(RESOLUTION_UNIT, 2))
    return replace(metadata, dpi=dpi or stated)
