"""Writing TIFF one page at a time, each stored as its source page was."""

import json
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, PLANARCONFIG, RESUNIT, TiffFile, TiffPage, TiffWriter

from gdl_jax.images import metadata as meta
from gdl_jax.images.formats import tiff_reader, tiff_tags
from gdl_jax.images.picture import Page, Picture, peak_of

_BIG = 2**32 - 2**27  # Past this, with room for tags, offsets need 64 bits.
_PHOTOMETRIC = {"gray": "minisblack", "RGB": "rgb", "CMYK": "separated"}
_KEPT_COMPRESSIONS = {
    COMPRESSION[name] for name in ("NONE", "LZW", "PACKBITS", "ADOBE_DEFLATE", "ZSTD", "LZMA")
}


def write(picture: Picture, path: Path, pages: Iterator[np.ndarray]) -> None:
    size = sum(p.height * p.width * p.samples * p.dtype.itemsize + 512 for p in picture.pages)
    if picture.format == "tiff":
        with tiff_reader.open_tiff(picture.path) as source:
            _rewrite(picture, source, path, pages, size)
    else:
        _convert(picture, path, pages, size)


def _convert(picture: Picture, path: Path, pages: Iterator[np.ndarray], size: int) -> None:
    metadata = meta.metadata_of(picture)
    options = _options(picture.pages[0], picture.float_residual)
    if metadata.dpi:
        options |= {"resolution": metadata.dpi, "resolutionunit": "inch"}
    if picture.format == "npy":  # From which tifffile restores the array's axes.
        options["description"] = json.dumps({"shape": picture.shape, "axes": _axes_of(picture)})
    with TiffWriter(path, bigtiff=size > _BIG, ome=False) as writer:
        tags = tiff_tags.tags_for(metadata) + _write_exif(writer, metadata.exif_tags())
        for pixels in pages:
            _write_page(
                writer, pixels, options | {"extratags": tags, "contiguous": len(picture.pages) > 1}
            )


def _axes_of(picture: Picture) -> str:
    """tifffile calls a page's samples S, even where they are gray channels."""
    return re.sub("YXC$", "YXS", picture.series()[0][2].axes)


def _rewrite(
    picture: Picture, source: TiffFile, path: Path, pages: Iterator[np.ndarray], size: int
) -> None:
    first, hidden = source.pages.first, tiff_reader.hidden_pages(source)
    # ImageJ cannot open BigTIFF: its large stacks have one directory and then bare pixels.
    too_big = size > _BIG and source.is_imagej and not source.is_ome and first.is_contiguous
    bare = too_big or (hidden and not source.is_stk)
    # Compression can make noisy data larger, and a pyramid adds a third.
    room = size if first.is_contiguous and not first.subifds else 2 * size
    big = source.is_bigtiff or (not bare and room > _BIG)
    with TiffWriter(path, bigtiff=big, byteorder=source.byteorder, ome=False) as writer:
        has_exif = meta.EXIF_IFD in first.tags or meta.GPS_IFD in first.tags
        exif = _write_exif(writer, tiff_tags.exif_tags(source)) if has_exif else []
        block = None
        for index, (layout, pixels) in enumerate(zip(picture.pages, pages, strict=True)):
            page = first if hidden else source.pages[index].aspage()
            options = _options_like(page, layout, picture)
            if tiff_reader.is_inverted(page) and not picture.retyped:
                pixels = tiff_reader.invert(pixels, layout)
            if bare and index:
                stored = layout.dtype.newbyteorder(source.byteorder)
                writer.filehandle.write_array(_stored_order(pixels, options), stored)
                continue
            tags = tiff_tags.copied_tags(page, picture, layout.dtype)
            repeats_first = index and (hidden or source.is_imagej)
            if repeats_first or (page.is_shaped and tiff_reader.is_indexed(page)):
                tags = [tag for tag in tags if tag[0] not in tiff_tags.FIRST_PAGE_ONLY]
            entry = _Entry(layout, options, tags + ([] if index else exif))
            joins = bool(block and page.is_contiguous and not page.subifds and entry.joins(block))
            block = block if joins else entry
            levels = [level.aspage() for level in page.pages or ()]
            more = {"extratags": entry.tags, "contiguous": joins, "subifds": len(levels) or None}
            _write_page(writer, pixels, options | more)
            for level in levels:
                _write_page(writer, _shrunk(pixels, level), options | {"subfiletype": 1})


class _Entry(NamedTuple):
    """What is written about one page."""

    layout: Page
    options: dict[str, Any]
    tags: list[tiff_tags.Tag]

    def joins(self, first: "_Entry") -> bool:
        """Whether it adds nothing to `first`, so its pixels can follow with no gap, for ImageJ."""
        return (
            (self.layout, self.options) == (first.layout, first.options)
            and all(tag in first.tags and tag[0] != tiff_tags.DESCRIPTION for tag in self.tags)
            and not {"bitspersample", "tile"} & self.options.keys()
        )


def _options(layout: Page, residual: bool) -> dict[str, Any]:
    """Arguments for `TiffWriter.write` that follow from the layout alone."""
    options: dict[str, Any] = {"photometric": _PHOTOMETRIC[layout.colour]}
    if layout.samples > 1:
        options["planarconfig"] = PLANARCONFIG.CONTIG
    if layout.extras:  # A residual's alpha is zero, and must not hide it.
        options["extrasamples"] = ["unspecified" if residual else "unassalpha"] * layout.extras
    bits = int(layout.peak).bit_length()
    if layout.peak < peak_of(layout.dtype) and layout.peak == 2**bits - 1 and bits > 8:
        options["bitspersample"] = bits
    return options


def _options_like(page: TiffPage, layout: Page, picture: Picture) -> dict[str, Any]:
    """Arguments that store a page as `page` is stored, but never with loss."""
    residual = picture.float_residual
    options = _options(layout, residual) | {"subfiletype": page.subfiletype & 3}
    if page.samplesperpixel > 1 and not tiff_reader.is_indexed(page):
        options["planarconfig"] = page.planarconfig
        options["extrasamples"] = [0 if residual else k for k in page.extrasamples] or None
    if page.photometric == PHOTOMETRIC.RGB and layout.samples > 2:  # Even on a stack's slices.
        options["photometric"] = page.photometric
    if layout.colour == "gray" and not picture.retyped:
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            options["photometric"] = page.photometric
        elif page.photometric == PHOTOMETRIC.PALETTE and page.bitspersample in (8, 16):
            table = np.asarray(page.colormap).tolist()  # A list, so that options compare.
            options |= {"photometric": page.photometric, "colormap": table}
    resolution = [page.tags.valueof(code) for code in (meta.X_RESOLUTION, meta.Y_RESOLUTION)]
    if all(isinstance(ratio, tuple) and len(ratio) == 2 and ratio[1] for ratio in resolution):
        unit = page.resolutionunit if page.resolutionunit in tuple(RESUNIT) else RESUNIT.NONE
        options |= {"resolution": tuple(resolution), "resolutionunit": unit}
    if not layout.planes:
        return options | {
            "photometric": "mask",
            "subfiletype": page.subfiletype | 4,
            "extrasamples": None,
            "compression": "zlib",
        }
    if "bitspersample" not in options:  # tifffile packs bits only in plain strips.
        kept = page.compression in _KEPT_COMPRESSIONS
        options["compression"] = page.compression if kept else COMPRESSION.ADOBE_DEFLATE
        options["predictor"] = page.predictor != 1 and page.compression != COMPRESSION.NONE
        if page.is_tiled and page.tilelength % 16 == page.tilewidth % 16 == 0:
            options["tile"] = page.tilelength, page.tilewidth
    return options


def _stored_order(pixels: np.ndarray, options: dict[str, Any]) -> np.ndarray:
    if options.get("planarconfig") == PLANARCONFIG.SEPARATE:
        return np.moveaxis(pixels, -1, 0)
    return pixels if pixels.shape[2] > 1 else pixels[..., 0]


def _write_page(writer: TiffWriter, pixels: np.ndarray, options: dict) -> None:
    data: Any = _stored_order(pixels, options)
    if options["photometric"] == "mask":
        data = data != 0
    if bits := options.get("bitspersample"):  # tifffile scrambles these in big-endian files.
        from imagecodecs import packints_encode

        options = options | {"shape": data.shape, "dtype": data.dtype, "rowsperstrip": len(pixels)}
        strips = data if options.get("planarconfig") == PLANARCONFIG.SEPARATE else [data]
        data = (packints_encode(s.ravel(), bits, runlen=s[0].size) for s in strips)
    writer.write(data, metadata=None, software=False, **options)


def _write_exif(writer: TiffWriter, exif: dict[int, Any]) -> list:
    """Write EXIF's sub-directories, which tifffile does not, and return tags that point to them."""
    file, form = writer.filehandle, writer.tiff
    mark = b"II" if form.byteorder == "<" else b"MM"
    header = struct.pack(f"{form.byteorder}2sH{2 * form.offsetsize - 4}x", mark, form.version)
    pointers = []
    for code, name in ((meta.EXIF_IFD, "ExifTag"), (meta.GPS_IFD, "GPSTag")):
        if exif.get(code):
            offset = file.tell()
            file.write(meta.pack_directory(exif[code], header, offset, code))
            pointers.append((name, 4, 1, offset, True))  # By name: tifffile skips these codes.
    return pointers


def _shrunk(pixels: np.ndarray, level: TiffPage) -> np.ndarray:
    """A pyramid level, made afresh from the new pixels by averaging."""
    for axis, size in enumerate((level.imagelength, level.imagewidth)):
        starts = np.arange(size) * pixels.shape[axis] // size
        counts = np.diff(starts, append=pixels.shape[axis]).clip(min=1)
        means = np.add.reduceat(pixels, starts, axis, float) / counts.reshape(-1, *[1] * (2 - axis))
        pixels = (means if pixels.dtype.kind == "f" else np.rint(means)).astype(pixels.dtype)
    return pixels
