"""PBM, PGM and PPM. Parsed here because Pillow rescales to its own maximum and cuts 16-bit RGB."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gdl_jax.errors import GdlError
from gdl_jax.images.metadata import Metadata
from gdl_jax.images.picture import Page, Picture

_COMMENT = re.compile(rb"#[^\r\n]*")
_NUMBER = rb"(?:\s|#[^\r\n]*+)++(\d++)"
_HEADER = re.compile(rb"P(?:[14]%b|[2356]%b)\s" % (_NUMBER * 2, _NUMBER * 3))
_BITMAP, _TEXT, _COLOUR = b"14", b"123", b"36"  # By the digit after the P.


class _Header(NamedTuple):
    text: bytes
    page: Page


def _header(path: Path) -> _Header:
    with path.open("rb") as file:
        match = _HEADER.match(file.read(1 << 16))
    if not match:
        raise GdlError("its PNM header is incomplete")
    width, height, peak = [*(int(n) for n in match.groups() if n), 255][:3]
    if not 0 < peak < 65536:
        raise GdlError(f"its maximum value, {peak}, is not between 1 and 65535")
    samples = 3 if match[0][1] in _COLOUR else 1
    return _Header(match[0], Page.plain(height, width, samples, "u2" if peak > 255 else "u1", peak))


def read_header(path: Path) -> Picture:
    return Picture(path, "pnm", (_header(path).page,))


def read_pages(picture: Picture) -> Iterator[np.ndarray]:
    text, page = _header(picture.path)
    body = picture.path.read_bytes()[len(text) :]
    count = page.height * page.width * page.samples
    if text[1] in _BITMAP:
        from PIL.PpmImagePlugin import PpmImageFile

        with PpmImageFile(picture.path) as image:
            yield np.array(image.convert("L"))
    elif text[1] in _TEXT:
        yield np.array(_COMMENT.sub(b"", body).split(), page.dtype)
    elif len(body) < (size := count * page.dtype.itemsize):
        raise GdlError("it is truncated")
    elif _HEADER.match(body[size:].lstrip()):
        raise GdlError("it holds several pictures; save them as a TIFF stack or separate files")
    else:
        yield np.frombuffer(body, page.dtype.newbyteorder(">"), count).astype(page.dtype)


def read_metadata(path: Path) -> Metadata:
    return Metadata()


def write(picture: Picture, path: Path, pages: Iterator[np.ndarray]) -> None:
    source = _header(picture.path).text if picture.format == "pnm" else b"P5"
    comments = b"".join(comment + b"\n" for comment in _COMMENT.findall(source))
    size = b"%b%d %d\n" % (comments, picture.width, picture.height)
    (pixels,) = pages
    if path.suffix.lower() == ".pbm" and source[1] in _BITMAP:
        header, pixels = b"P4\n" + size, np.packbits(pixels[..., 0] < 128, axis=1)
    else:
        header = b"P%d\n%b%d\n" % (6 if picture.channels == 3 else 5, size, picture.peak)
    with path.open("wb") as file:
        file.write(header)
        pixels.astype(pixels.dtype.newbyteorder(">"), copy=False).tofile(file)
