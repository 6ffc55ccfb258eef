"""Pixels as float32 (H, W, channels) with white at 1, for training, scoring and previews."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from gdl_jax.atomic import atomic_path
from gdl_jax.errors import GdlError
from gdl_jax.images.reading import open_picture

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def white_level(pixels: np.ndarray) -> float:
    """The value taken for white, from the data: cameras store 10, 12 or 14 bits in 16."""
    if pixels.dtype == np.uint8:
        return 255.0
    largest = max(abs(float(np.nanmax(pixels))), abs(float(np.nanmin(pixels))))
    if pixels.dtype.kind == "f":
        return 1.0 if 0.1 <= largest <= 4 or largest == 0 else largest
    bits = max(8, int(largest).bit_length())
    return float(2 ** (bits + bits % 2) - 1)


def white_levels(planes: Sequence[np.ndarray]) -> list[float]:
    """Of pictures of one scene. They share one, unless they are plainly in different units."""
    own = [max(white_level(p) for p in planes if p.dtype == plane.dtype) for plane in planes]
    means = np.array([np.abs(plane, dtype=float).mean() + 1e-300 for plane in planes])
    same_units = np.ptp(np.log(means)) <= max(np.ptp(np.log(means / own)), np.log(1.5))
    return [max(own)] * len(planes) if same_units else own


def read_unit(paths: Sequence[Path], channels: int) -> list[np.ndarray]:
    """Each plane of one file, or of aligned files side by side on the channel axis."""
    units = []
    for planes in zip(*map(_light_planes, paths), strict=True):
        for path, plane in zip(paths, planes, strict=True):
            if not np.isfinite(plane).all():
                raise GdlError(f"{path} holds NaN or infinite values")
        whites = white_levels(planes)
        scaled = [to_unit(p, channels, white) for p, white in zip(planes, whites, strict=True)]
        units.append(np.concatenate(scaled, axis=-1))
    return units


def _light_planes(path: Path) -> Iterator[np.ndarray]:
    """A file's planes, with CMYK turned into RGB."""
    picture = open_picture(path)
    if picture.pages[0].colour != "CMYK":
        return picture.planes()
    lights = (1 - page / picture.peak for page in picture.read_pages())
    return (light[..., :3] * light[..., 3:4] for light in lights)


def to_unit(pixels: np.ndarray, channels: int, peak: float | None = None) -> np.ndarray:
    """Divide (H, W) or (H, W, C) pixels by `peak`, by default `white_level`, and drop alpha.

    8-bit colour becomes exactly Pillow's "L" gray, which published scores are measured on.
    """
    pixels = np.asarray(pixels)
    if pixels.ndim not in (2, 3) or not 1 <= np.atleast_3d(pixels).shape[2] <= 4:
        raise GdlError(f"expected pixels shaped (H, W) or (H, W, 1 to 4), got {pixels.shape}")
    if channels not in (1, 3):
        raise GdlError(f"channels must be 1 or 3, got {channels}")
    peak = peak or white_level(pixels)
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


def middle(pixels: np.ndarray, side: int) -> np.ndarray:
    """At most side × side pixels from the middle."""
    top, left = (max(0, (length - side) // 2) for length in pixels.shape[:2])
    return pixels[top : top + side, left : left + side]


def write_png(path: Path, unit_pixels: np.ndarray) -> None:
    """Write an 8-bit preview, clipped to [0, 1], replacing any file at `path`."""
    from PIL import Image

    levels = np.atleast_3d(np.rint(np.nan_to_num(unit_pixels).clip(0, 1) * 255).astype(np.uint8))
    with atomic_path(path, overwrite=True) as partial:
        Image.fromarray(levels[..., 0] if levels.shape[2] == 1 else levels).save(partial, "PNG")
