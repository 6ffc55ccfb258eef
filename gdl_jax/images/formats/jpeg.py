"""JPEG, including the MPO files that phones write."""

import io
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile, get_sampling

from gdl_jax.errors import GdlError
from gdl_jax.images.formats import pillow
from gdl_jax.images.metadata import EXIF_PREFIX, Metadata, dpi_of, forgiving, metadata_of
from gdl_jax.images.picture import Picture

QUALITY = 98
_START, _SCAN, _END = b"\xff\xd8", b"\xff\xda", b"\xff\xd9"
_JFIF, _ADOBE = 0xE0, 0xEE  # Markers from JFIF up are metadata.
_ARITHMETIC = range(0xC9, 0xD0)
_MAX_BLOCK = 65500  # A segment, less its header.


def read_header(path: Path) -> Picture:
    with pillow.open_as(JpegImageFile, path) as image:
        return Picture(path, "jpeg", (pillow.page_of(image),))


def read_pages(picture: Picture) -> Iterator[np.ndarray]:
    with pillow.open_as(JpegImageFile, picture.path) as image:
        pixels = pillow.decode(image)
    if _is_cut_short(picture.path.read_bytes()):
        raise GdlError("it is truncated")
    yield pixels


def _is_cut_short(data: bytes) -> bool:
    """Decoders fill in a scan that ends early. Only then do bytes added at its end matter."""
    segments, scan = _segments(data)
    if any(segment[1] in _ARITHMETIC for segment in segments):  # which may leave out final zeros
        return False

    def decoded(tail: bytes) -> bytes:
        closed = io.BytesIO(data[: data.find(_END, scan)].rstrip(b"\xff") + tail + _END)
        with pillow.open_as(JpegImageFile, closed) as image:
            if not image.info.get("progressive"):
                image.draft(None, (1, 1))  # an eighth of the size, which is quick
            return image.tobytes()

    return data.find(_END, scan) > 0 and decoded(b"") != decoded(bytes(range(255)) * 16)


def read_metadata(path: Path) -> Metadata:
    with pillow.open_as(JpegImageFile, path) as image:
        x, y = image.info.get("jfif_density", (0, 0))
        return pillow.metadata_in(image, dpi_of(x, y, image.info.get("jfif_unit", 0) + 1))


def write(picture: Picture, path: Path, pages: Iterator[np.ndarray]) -> None:
    from_jpeg = picture.format == "jpeg"
    options = {} if from_jpeg else _options(picture)
    (pixels,) = pages
    encoded = io.BytesIO()
    image = pillow.to_image(pixels, picture.pages[0])
    image.save(encoded, "JPEG", **_compression(picture), **options)
    data = encoded.getvalue()
    path.write_bytes(_transplant(picture.path.read_bytes(), data) if from_jpeg else data)


def _compression(picture: Picture) -> dict:
    if picture.quality or picture.format != "jpeg":
        return {"quality": picture.quality or QUALITY, "subsampling": "4:4:4"}
    with pillow.open_as(JpegImageFile, picture.path) as source:
        tables = [source.quantization[layer[3]] for layer in source.layer]
        tables = tables[:2] if tables[1:2] == tables[2:] else tables  # colours mostly share one
        return {"qtables": tables, "subsampling": max(0, get_sampling(source))}


def _options(picture: Picture) -> dict:
    metadata = metadata_of(picture)
    exif = metadata.exif_with_dpi()
    if max(len(exif), len(metadata.xmp)) > _MAX_BLOCK:
        raise GdlError(f"JPEG cannot hold the EXIF or XMP of {picture.path}, over 64 kB; use .png")
    dpi = metadata.dpi if metadata.dpi and max(metadata.dpi) < 65535 else (0, 0)
    exif = exif and EXIF_PREFIX + exif
    return {"exif": exif, "icc_profile": metadata.icc, "xmp": metadata.xmp, "dpi": dpi}


def _segments(data: bytes) -> tuple[list[bytes], int]:
    """The segments before the first scan, and where that starts."""
    segments = []
    at = len(_START)
    while not data.startswith(_SCAN, at := data.index(b"\xff", at)):
        if data[at + 1] in (0x00, 0xFF):  # Padding.
            at += 1
            continue
        segments.append(data[at : at + 2 + int.from_bytes(data[at + 2 : at + 4])])
        at += len(segments[-1])
    return segments, at


def _transplant(source: bytes, encoded: bytes) -> bytes:
    """The encoded pixels with the source's metadata and all that follows its main picture."""
    old, old_scan = _segments(source)
    new, new_scan = _segments(encoded)
    # The Adobe segment says how colour is coded, so it goes with the pixels.
    kept = [s for s in old if s[1] >= _JFIF and s[1] != _ADOBE]
    head = _START + b"".join(kept + [s for s in new if s[1] != _JFIF])
    main = head + encoded[new_scan:]
    old_end = source.find(_END, old_scan) + len(_END)
    if old_end < old_scan:
        return main
    for index in (s for s in kept if s[4:8] == b"MPF\0"):
        shift = (len(main) - main.index(index)) - (old_end - source.index(index))
        with forgiving():
            main = main.replace(index, _reindexed(index, len(main), shift), 1)
    return main + source[old_end:]


def _reindexed(segment: bytes, main_size: int, shift: int) -> bytes:
    """An MPO's index of pictures, after the main one has changed size."""
    directory = Image.Exif()
    directory.load(segment[8:])
    table = directory[0xB002]
    entry = struct.Struct(f"{directory.endian}3I2H")
    moved = b"".join(
        entry.pack(kind, *((size, offset + shift) if offset else (main_size, 0)), *links)
        for kind, size, offset, *links in entry.iter_unpack(table)
    )
    return segment.replace(table, moved, 1)
