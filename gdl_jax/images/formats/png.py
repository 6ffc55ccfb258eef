"""PNG: pixels through imagecodecs, which is exact at 16 bits, and metadata chunk by chunk."""

import logging
import os
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np

from gdl_jax.errors import GdlError
from gdl_jax.images.metadata import EXIF_PREFIX, METRES_PER_INCH, Metadata, forgiving, metadata_of
from gdl_jax.images.picture import Page, Picture

# libpng remarks on harmless things, such as interlacing.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())

Chunk = tuple[bytes, bytes]
_SIGNATURE_SIZE, _HEADER_END = 8, 33
_PALETTE = 3
_SAMPLES = {0: 1, 2: 3, 3: 3, 4: 2, 6: 4}  # By colour type.
# Chunks that are marked unsafe to copy once the pixels change, and that we know still hold.
_STILL_TRUE = {b"gAMA", b"cHRM", b"sRGB", b"iCCP", b"cICP", b"mDCV", b"cLLI", b"tIME"}
_STILL_TRUE |= {b"sPLT", b"pCAL", b"sCAL", b"sTER"}
_TIED_TO_COLOUR_TYPE = {b"bKGD", b"sBIT"}
_XMP = b"XML:com.adobe.xmp\0"
_HEX_EXIF = (b"Raw profile type exif\0", b"Raw profile type APP1\0")  # From GIMP and ImageMagick.


def _chunks(path: Path) -> list[Chunk]:
    """Every chunk but the pixel data, starting with IHDR."""
    chunks: list[Chunk] = []
    with path.open("rb") as file:
        file.seek(_SIGNATURE_SIZE)
        while len(head := file.read(8)) == 8:
            size, kind = struct.unpack(">I4s", head)
            if kind == b"IEND":
                return chunks
            if kind != b"IDAT":
                chunks.append((kind, file.read(size)))
            file.seek(4 + (size if kind == b"IDAT" else 0), os.SEEK_CUR)
    raise GdlError("it is truncated")


def read_header(path: Path) -> Picture:
    chunks = dict(_chunks(path))
    if b"fdAT" in chunks:
        raise GdlError("it is animated; save its frames as a TIFF stack or separate files")
    width, height, bits, colour_type = struct.unpack_from(">2I2B", chunks[b"IHDR"])
    samples = _SAMPLES[colour_type] + (b"tRNS" in chunks and colour_type < 4)
    return Picture(path, "png", (Page.plain(height, width, samples, "u2" if bits > 8 else "u1"),))


def read_pages(picture: Picture) -> Iterator[np.ndarray]:
    data, chunks = picture.path.read_bytes(), dict(_chunks(picture.path))
    if chunks[b"IHDR"][9] == _PALETTE and (alpha := chunks.get(b"tRNS")):
        # libpng ignores alpha for more colours than there are. Browsers use what fits.
        fitting = alpha[: len(chunks[b"PLTE"]) // 3]
        data = data.replace(_packed(b"tRNS", alpha), _packed(b"tRNS", fitting), 1)
    yield imagecodecs.png_decode(data)


def _packed(kind: bytes, data: bytes) -> bytes:
    return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)


def read_metadata(path: Path) -> Metadata:
    found: dict = {}
    for kind, data in _chunks(path):
        with forgiving():
            if kind == b"eXIf":
                found["exif"] = data.removeprefix(EXIF_PREFIX)
            elif kind == b"iCCP":
                found["icc"] = zlib.decompress(data.partition(b"\0")[2][1:])
            elif kind == b"pHYs" and data[8] == 1 and all(xy := struct.unpack_from(">2I", data)):
                found["dpi"] = xy[0] * METRES_PER_INCH, xy[1] * METRES_PER_INCH
            elif data.startswith(_XMP):
                found["xmp"] = _text(kind, data)
            elif data.startswith(_HEX_EXIF):
                digits = _text(kind, data).split(maxsplit=2)[2].decode()
                found.setdefault("exif", bytes.fromhex(digits).removeprefix(EXIF_PREFIX))
    return Metadata(**found)


def _text(kind: bytes, data: bytes) -> bytes:
    body = data.partition(b"\0")[2]
    if kind == b"iTXt":
        text = body[2:].split(b"\0", 2)[2]
        return zlib.decompress(text) if body[0] else text
    return zlib.decompress(body[1:]) if kind == b"zTXt" else body


def write(picture: Picture, path: Path, pages: Iterator[np.ndarray]) -> None:
    (pixels,) = pages
    encoded = memoryview(imagecodecs.png_encode(pixels, level=3))
    if picture.format == "png":
        chunks = _chunks(picture.path)
        same_type = chunks[0][1][8:10] == encoded[24:26]
        known = _STILL_TRUE | _TIED_TO_COLOUR_TYPE if same_type else _STILL_TRUE
        chunks = [(kind, data) for kind, data in chunks if kind[3:].islower() or kind in known]
    else:
        chunks = list(_chunks_for(metadata_of(picture)))
    with path.open("wb") as file:
        file.write(encoded[:_HEADER_END])
        file.writelines(_packed(*chunk) for chunk in chunks)
        file.write(encoded[_HEADER_END:])


def _chunks_for(metadata: Metadata) -> Iterator[Chunk]:
    if metadata.icc:
        yield b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.icc)
    if metadata.exif:
        yield b"eXIf", metadata.exif
    if metadata.xmp:
        yield b"iTXt", _XMP + b"\0\0\0\0" + metadata.xmp
    if spacing := metadata.pixels_per_metre():
        yield b"pHYs", struct.pack(">2IB", *spacing, 1)
