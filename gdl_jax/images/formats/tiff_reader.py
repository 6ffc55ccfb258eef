"""Reading TIFF, page by page in file order, so that ImageJ and OME descriptions stay true."""

import logging
import math
import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage

from gdl_jax.errors import GdlError
from gdl_jax.images.axes import UNNAMED
from gdl_jax.images.formats import tiff_tags
from gdl_jax.images.metadata import Metadata, forgiving
from gdl_jax.images.picture import Colour, Page, Picture, peak_of

# tifffile logs a broken chain of pages and goes on; `read_header` raises instead.
logging.getLogger("tifffile").addHandler(logging.NullHandler())

_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_NO_DATA = 42113  # GDAL's tag
_STACK_AXES = ("ZYX", "TYX", "CYX")


def open_tiff(path: Path) -> TiffFile:
    """With every page's own tags. For one of an OME set, its `series` would open the others."""
    return TiffFile(path, is_scanimage=False, is_mmstack=False, is_ndtiff=False)


def hidden_pages(tif: TiffFile) -> int:
    """How many pages follow the first with no directory, as in ImageJ stacks over 4 GB."""
    first = tif.pages.first
    if len(tif.pages) > 1 or not first.is_contiguous or (tif.is_ome and not tif.is_imagej):
        return 0
    if tif.is_imagej:
        # A slice that was saved on its own may keep its stack's description.
        alone = tif.filehandle.size < first.dataoffsets[0] + 2 * first.nbytes
        return 0 if alone else (tif.imagej_metadata or {}).get("images", 1) - 1
    return tif.series[0].size // first.size - 1 if tif.series[0].is_truncated else 0


def is_indexed(page: TiffPage) -> bool:
    """Whether values index a palette. In ImageJ and OME files that is only a display table."""
    return page.photometric == PHOTOMETRIC.PALETTE and not (
        page.parent.is_imagej or page.parent.is_ome
    )


def is_inverted(page: TiffPage) -> bool:
    """Whether 0 is white. In an ImageJ file that is only a display table."""
    flagged = page.photometric == PHOTOMETRIC.MINISWHITE and not page.parent.is_imagej
    return flagged and np.dtype(page.dtype).kind != "f"


def invert(pixels: np.ndarray, page: Page) -> np.ndarray:
    """Swap min-is-white for min-is-black, or back."""
    mask = np.zeros(page.samples, page.dtype)
    mask[: page.samples - page.extras] = -1 if page.dtype.kind == "i" else page.peak
    return pixels ^ mask


def _is_slices(page: TiffPage) -> bool:
    """tifffile tags three or four slices as RGB(A) by default, even with their axes named."""
    tif = page.parent
    return tif.is_shaped and page.axes == "SYX" and tif.series[0].axes.endswith(_STACK_AXES)


def _colour(page: TiffPage) -> Colour:
    kind = page.photometric
    preview = page.is_reduced and page.subifds
    if preview or page.is_dng or kind in (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW):
        raise GdlError("it is a camera raw file; develop it to a 16-bit TIFF first")
    if kind == PHOTOMETRIC.RGB or (kind == PHOTOMETRIC.YCBCR and page.compression in _JPEG):
        return "RGB" if page.samplesperpixel > 2 and not _is_slices(page) else "gray"
    if kind == PHOTOMETRIC.SEPARATED and page.samplesperpixel > 3:
        return "CMYK"
    if kind <= PHOTOMETRIC.MASK:
        return "RGB" if is_indexed(page) else "gray"
    raise GdlError(f"its colours are coded as {getattr(kind, 'name', kind)}; save it as RGB")


def layout_of(page: TiffPage) -> Page:
    if page.dtype is None or page.imagedepth > 1 or not isinstance(page.bitspersample, int):
        raise GdlError("it has volume tiles or a sample type that cannot be read")
    colour, samples, dtype = _colour(page), page.samplesperpixel, page.dtype
    if is_indexed(page):
        samples += 2
    if is_indexed(page) or page.bitspersample < 8:
        dtype = np.dtype(np.uint8)
    packed = dtype.kind == "u" and 8 < page.bitspersample < 8 * dtype.itemsize
    peak = 2**page.bitspersample - 1 if packed else peak_of(dtype)
    if page.is_mask or page.photometric == PHOTOMETRIC.MASK:  # Of another page's transparency.
        extras = samples
    elif colour == "gray":  # Further samples are channels, up to the first that is alpha.
        alpha = [i for i, kind in enumerate(page.extrasamples) if kind != EXTRASAMPLE.UNSPECIFIED]
        extras = len(page.extrasamples) - alpha[0] if alpha and not _is_slices(page) else 0
    else:
        extras = samples - len(colour)
    premultiplied = extras == 1 and page.extrasamples[-1:] == (EXTRASAMPLE.ASSOCALPHA,)
    opaque = extras == 1 and page.extrasamples[-1:] == (EXTRASAMPLE.UNSPECIFIED,)
    size = page.imagelength, page.imagewidth
    return Page(*size, samples, dtype, peak, colour, extras, premultiplied, opaque)


def _check_whole(tif: TiffFile, pages: list[TiffPage], hidden: int) -> None:
    file = tif.filehandle
    file.seek(tif.pages.next_page_offset or 0)
    link = file.read(tif.tiff.offsetsize)
    ends = [a + n for p in pages for a, n in zip(p.dataoffsets, p.databytecounts, strict=False)]
    if hidden:
        ends.append(pages[0].dataoffsets[0] + (hidden + 1) * pages[0].nbytes)
    if not ends or max(ends) > file.size or len(link) < tif.tiff.offsetsize:
        raise GdlError("it is truncated")
    if struct.unpack(tif.tiff.offsetformat, link)[0] >= file.size:
        raise GdlError(f"it is truncated after page {len(pages)}")


def read_header(path: Path) -> Picture:
    with open_tiff(path) as tif:
        pages = [page.aspage() for page in tif.pages]
        hidden = hidden_pages(tif) if pages else 0
        _check_whole(tif, pages, hidden)
        layouts = tuple(layout_of(page) for page in pages) * (hidden + 1)
        picture = Picture(path, "tiff", layouts, _array_shape(tif, layouts))
        return _described(picture, tif) if pages else picture


def _described(picture: Picture, tif: TiffFile) -> Picture:
    """With the names of its axes, and its no-data value."""
    first, page, stack, samples = tif.pages.first, picture.pages[0], "", ""
    if picture.array_shape:
        names = tif.series[0].axes[: len(picture.array_shape) - 2 - (page.samples > 1)]
        stack = "".join(a if a in "TZC" and names.count(a) == 1 else UNNAMED for a in names)
    if _is_slices(first):
        samples = tif.series[0].axes[-3]
    no_data = None
    with forgiving():
        no_data = float(first.tags[_NO_DATA].value)
    planar = first.axes.startswith("S")
    return replace(picture, stack_axes=stack, sample_axis=samples, no_data=no_data, planar=planar)


def _array_shape(tif: TiffFile, layouts: tuple[Page, ...]) -> tuple[int, ...] | None:
    """The stack's axes, if the file states them and they cover all its pages."""
    if len(layouts) == 1 or not (tif.is_imagej or tif.is_ome or tif.is_shaped):
        return None
    if len(set(re.findall(r'FileName="([^"]*)"', tif.ome_metadata or ""))) > 1:
        return None
    shape, page = tif.series[0].shape, layouts[0]
    for rank in range(1, len(shape)):
        if math.prod(shape[:rank]) == len(layouts):
            return shape[:rank] + page.shape[: 3 if page.samples > 1 else 2]
    return None


def read_pages(picture: Picture) -> Iterator[np.ndarray]:
    with open_tiff(picture.path) as tif:
        hidden, first = hidden_pages(tif), tif.pages.first
        for index in range(len(picture.pages)):
            page = first if hidden else tif.pages[index].aspage()
            if hidden:
                start = first.dataoffsets[0] + index * first.nbytes
                stored = np.dtype(first.dtype).newbyteorder(tif.byteorder)
                pixels = tif.filehandle.read_array(stored, first.size, start)
            else:
                pixels = page.asarray()
            yield _as_seen(pixels, page)


def _as_seen(pixels: np.ndarray, page: TiffPage) -> np.ndarray:
    """Stored values with samples last, palettes looked up and black at zero."""
    planar, _, height, width, _ = page.shaped
    pixels = np.moveaxis(pixels.reshape(planar, height, width, -1), 0, -1)
    pixels = pixels.reshape(height, width, -1)
    if is_indexed(page):
        table = np.asarray(page.colormap).T
        table = (table >> 8 if table.max() > 255 else table).astype(np.uint8)
        return np.dstack([table.take(pixels[..., 0], axis=0), pixels[..., 1:].astype(np.uint8)])
    if page.bitspersample < 8:
        top = 2**page.bitspersample - 1
        pixels = (pixels.astype(np.uint16) * 255 // top).astype(np.uint8)
    return invert(pixels, layout_of(page)) if is_inverted(page) else pixels


def read_metadata(path: Path) -> Metadata:
    with open_tiff(path) as tif:
        return tiff_tags.metadata_in(tif)
