"""Pixels as float32 (H, W, channels) with white at 1, for training, scoring and previews."""

from pathlib import Path

import numpy as np

from gdl_jax.atomic import atomic_path
from gdl_jax.errors import GdlError
from gdl_jax.images.picture import peak_of
from gdl_jax.images.reading import open_picture

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def read_unit(path: Path, channels: int) -> np.ndarray:
    """A file's first plane, as `to_unit` gives it. CMYK is first turned into RGB."""
    picture = open_picture(path)
    if picture.pages[0].colour == "CMYK":
        light = 1 - next(picture.read_pages()) / picture.peak
        return to_unit(light[..., :3] * light[..., 3:4], channels)
    return to_unit(next(picture.planes()), channels, picture.peak)


def to_unit(pixels: np.ndarray, channels: int, peak: float | None = None) -> np.ndarray:
    """Divide (H, W) or (H, W, C) pixels by `peak`, by default their type's, and drop alpha.

    8-bit colour becomes exactly Pillow's "L" gray, which published scores are measured on.
    """
    pixels = np.asarray(pixels)
    if pixels.ndim not in (2, 3) or not 1 <= np.atleast_3d(pixels).shape[2] <= 4:
        raise GdlError(f"expected pixels shaped (H, W) or (H, W, 1 to 4), got {pixels.shape}")
    if channels not in (1, 3):
        raise GdlError(f"channels must be 1 or 3, got {channels}")
    peak = peak or peak_of(pixels.dtype)
    pixels = np.atleast_3d(pixels)
    pixels = pixels[..., : 3 if pixels.shape[2] > 2 else 1]
    if pixels.shape[2] > channels:
        pixels = _gray(pixels)[..., None]
    unit = np.divide(pixels, np.float32(peak), dtype=np.float32)
    return unit if unit.shape[2] == channels else unit.repeat(channels, axis=2)


def _gray(rgb: np.ndarray) -> np.ndarray:
    if rgb.dtype != np.uint8:
        return rgb @ _LUMA
    from PIL import Image

    return np.asarray(Image.fromarray(rgb).convert("L"))


def write_png(path: Path, unit_pixels: np.ndarray) -> None:
    """Write an 8-bit preview, clipped to [0, 1], replacing any file at `path`."""
    from PIL import Image

    levels = np.atleast_3d(np.rint(np.nan_to_num(unit_pixels).clip(0, 1) * 255).astype(np.uint8))
    with atomic_path(path, overwrite=True) as partial:
        Image.fromarray(levels[..., 0] if levels.shape[2] == 1 else levels).save(partial, "PNG")
