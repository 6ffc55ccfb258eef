"""Writing new pixels into a file that is otherwise like its source."""

import shutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from gdl_jax.atomic import atomic_path
from gdl_jax.errors import GdlError
from gdl_jax.images.formats import BY_SUFFIX, FORMATS, Format
from gdl_jax.images.metadata import metadata_of
from gdl_jax.images.picture import Page, Picture, codec, peak_of

_FLOAT32 = np.dtype(np.float32)


def check_writable(picture: Picture, destination: Path, *, residual: bool = False) -> None:
    """Raise unless the format that `destination` names can hold the picture, or its residual."""
    target = _format_of(destination)
    if lack := _lacks(target, _residual_layout(picture, target) if residual else picture):
        able = next(entry for entry in FORMATS if not _lacks(entry, picture))
        raise GdlError(
            f"cannot write {destination}: {destination.suffix} cannot hold {lack}, "
            f"as in {picture.path.name}; use {able.suffixes[0]}"
        )


def retyped(picture: Picture, dtype: np.dtype | None) -> Picture:
    """The same picture, to be written with its numbers in another type."""
    if dtype is None or all(page.dtype == dtype for page in picture.pages):
        return picture
    pages = tuple(replace(page, dtype=dtype, peak=peak_of(dtype)) for page in picture.pages)
    return replace(picture, pages=pages, retyped=True)


def write_like(
    picture: Picture,
    destination: Path,
    pages: Iterable[np.ndarray],
    *,
    overwrite: bool = False,
    name: str | None = None,
) -> None:
    """Write `picture` with `pages` in place of its own, pulling them one at a time.

    `name` is the one that the file will have, if it is to be renamed.
    """
    check_writable(picture, destination)
    _write(picture, destination, _fitted(picture, pages), overwrite, name)


def copy_picture(
    picture: Picture, destination: Path, *, overwrite: bool = False, name: str | None = None
) -> None:
    """Write `picture` unchanged: byte for byte, unless `destination` names another format."""
    check_writable(picture, destination)
    same = _format_of(destination).module == picture.format
    _write(picture, destination, None if same else picture.read_pages(), overwrite, name)


def write_residual(
    picture: Picture, destination: Path, pages: Iterable[np.ndarray], *, overwrite: bool = False
) -> None:
    """Write signed differences: as float32 where the format has it, else about mid-gray."""
    check_writable(picture, destination, residual=True)
    layout = _residual_layout(picture, _format_of(destination))
    if layout.float_residual:
        pages = (pixels.astype(_FLOAT32, copy=False) for pixels in pages)
    else:
        pages = map(_about_mid_gray, picture.pages, picture.read_pages(), pages)
    _write(layout, destination, _fitted(layout, pages), overwrite, None)


def _about_mid_gray(page: Page, source: np.ndarray, difference: np.ndarray) -> np.ndarray:
    """With the source's alpha."""
    levels = np.rint(difference + (page.peak + 1) // 2).clip(0, page.peak).astype(page.dtype)
    return np.where(np.arange(page.samples) < page.samples - page.extras, levels, source)


def _format_of(destination: Path) -> Format:
    if destination.suffix.lower() not in BY_SUFFIX:
        known = ", ".join(entry.suffixes[0] for entry in FORMATS)
        raise GdlError(f"cannot write {destination}: its name must end in one of {known}")
    return BY_SUFFIX[destination.suffix.lower()]


def _lacks(target: Format, picture: Picture) -> str | None:
    if target.shown_unrotated and metadata_of(picture).orientation != 1:
        return "an orientation tag"
    return target.lacks(picture)


def _residual_layout(picture: Picture, target: Format) -> Picture:
    pages = tuple(replace(page, premultiplied=False) for page in picture.pages)
    picture = replace(picture, quality=100)
    if target.dtypes:
        return replace(picture, pages=pages)
    pages = tuple(replace(page, dtype=_FLOAT32, peak=1.0) for page in pages)
    return replace(picture, pages=pages, retyped=True, float_residual=True)


def _write(
    picture: Picture,
    destination: Path,
    pages: Iterator[np.ndarray] | None,
    overwrite: bool,
    name: str | None,
) -> None:
    """Write `pages` in the destination's format, or with None copy the source's bytes."""
    module = _format_of(destination).module
    with atomic_path(destination, overwrite=overwrite) as partial:
        if pages is None:
            for _ in picture.read_pages():  # A damaged file is refused, not copied.
                pass
            shutil.copyfile(picture.path, partial)
        else:
            if module != "tiff" and picture.pages[0].premultiplied:
                pages = (_straight(pixels, picture.peak) for pixels in pages)
            if (
                module not in ("pnm", "tiff", "npy")
                and picture.dtype == "u1"
                and picture.peak < 255
            ):
                pages = (np.rint(pixels * (255 / picture.peak)).astype("u1") for pixels in pages)
            codec(module).write(picture, partial, pages)
        if module == picture.format == "tiff":
            from gdl_jax.images.formats.tiff_tags import rename_in_ome

            rename_in_ome(partial, picture.path.name, name or destination.name)


def _straight(pixels: np.ndarray, peak: float) -> np.ndarray:
    """Colours divided by their alpha, since only TIFF can say that they are premultiplied."""
    alpha = pixels[..., -1:]
    colours = pixels[..., :-1] / np.where(alpha > 0, alpha / np.float32(peak), 1)
    if pixels.dtype.kind != "f":
        colours = np.rint(colours).clip(max=peak)
    return np.concatenate([colours.astype(pixels.dtype), alpha], axis=-1)


def _fitted(picture: Picture, pages: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    for page, pixels in zip(picture.pages, pages, strict=True):
        if pixels.shape != page.shape or pixels.dtype != page.dtype:
            raise ValueError(
                f"expected {page.dtype} {page.shape}, got {pixels.dtype} {pixels.shape}"
            )
        pixels = np.ascontiguousarray(pixels)
        yield pixels.clip(max=page.peak) if page.peak < peak_of(page.dtype) else pixels
