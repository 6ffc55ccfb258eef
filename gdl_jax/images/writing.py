"""Writing new planes into a file that is otherwise like its source."""

import shutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import repeat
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


def write_like(
    picture: Picture, destination: Path, planes: Iterable[np.ndarray], *, overwrite: bool = False
) -> None:
    """Write `picture` with `planes` in place of its own, pulling them one at a time."""
    check_writable(picture, destination)
    _write(picture, destination, _pages(picture, planes), overwrite)


def copy_picture(picture: Picture, destination: Path, *, overwrite: bool = False) -> None:
    """Write `picture` unchanged: byte for byte, unless `destination` names another format."""
    check_writable(picture, destination)
    same = _format_of(destination).module == picture.format
    _write(picture, destination, None if same else picture.read_pages(), overwrite)


def write_residual(
    picture: Picture, destination: Path, planes: Iterable[np.ndarray], *, overwrite: bool = False
) -> None:
    """Write signed differences: as float32 where the format has it, else about mid-gray."""
    check_writable(picture, destination, residual=True)
    layout = _residual_layout(picture, _format_of(destination))
    if layout.float_residual:
        planes = (plane.astype(_FLOAT32, copy=False) for plane in planes)
    else:
        middle = (picture.peak + 1) // 2
        planes = (np.rint(p + middle).clip(0, picture.peak).astype(picture.dtype) for p in planes)
    _write(layout, destination, _pages(layout, planes), overwrite)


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
    if target.dtypes:
        return replace(picture, pages=pages)
    pages = tuple(replace(page, dtype=_FLOAT32, peak=1.0) for page in pages)
    return replace(picture, pages=pages, float_residual=True)


def _write(
    picture: Picture, destination: Path, pages: Iterator[np.ndarray] | None, overwrite: bool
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
            codec(module).write(picture, partial, pages)
        if module == picture.format == "tiff":
            from gdl_jax.images.formats.tiff_tags import rename_in_ome

            rename_in_ome(partial, picture.path.name, destination.name)


def _straight(pixels: np.ndarray, peak: float) -> np.ndarray:
    """Colours divided by their alpha, since only TIFF can say that they are premultiplied."""
    alpha = pixels[..., -1:]
    colours = pixels[..., :-1] / np.where(alpha > 0, alpha / np.float32(peak), 1)
    if pixels.dtype.kind != "f":
        colours = np.rint(colours).clip(max=peak)
    return np.concatenate([colours.astype(pixels.dtype), alpha], axis=-1)


def _pages(picture: Picture, planes: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Gather planes into pages. Extra samples are the source's, or zero in a float residual."""
    planes = iter(planes)
    carry = not picture.float_residual and any(page.extras for page in picture.pages)
    sources = picture.read_pages() if carry else repeat(None, len(picture.pages))
    for page, source in zip(picture.pages, sources, strict=True):
        parts = [_fitted(next(planes, None), page) for _ in page.planes]
        if page.extras:
            whole = np.zeros(page.shape, page.dtype) if source is None else source
            parts.append(whole[..., -page.extras :])
        yield np.concatenate(parts, axis=-1) if len(parts) > 1 else np.ascontiguousarray(parts[0])
    if next(planes, None) is not None:
        raise ValueError(f"got more planes than the {picture.plane_count} of {picture.path}")


def _fitted(plane: np.ndarray | None, page: Page) -> np.ndarray:
    if plane is None:
        raise ValueError("got fewer planes than the picture has")
    shape = (page.height, page.width, page.planes[0].stop)
    if plane.shape != shape or plane.dtype != page.dtype:
        raise ValueError(f"expected a {page.dtype} plane {shape}, got {plane.dtype} {plane.shape}")
    return plane.clip(max=page.peak) if page.peak < peak_of(page.dtype) else plane
