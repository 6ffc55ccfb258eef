"""The metadata that travels from one format to another."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from gdl_jax.images.picture import Picture, codec, reading

EXIF_PREFIX = b"Exif\0\0"
ORIENTATION, X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT = 274, 282, 283, 296
EXIF_IFD, GPS_IFD, INTEROP_IFD = 34665, 34853, 40965
# Description, make, model, software, date, artist and copyright: the same in EXIF and TIFF.
TEXT_TAGS = (270, 271, 272, 305, 306, 315, 33432)
METRES_PER_INCH = 0.0254
_PILLOW = threading.RLock()


@dataclass(frozen=True)
class Metadata:
    """Blocks as they are stored, empty if absent. `exif` starts at its TIFF header."""

    exif: bytes = b""
    icc: bytes = b""
    xmp: bytes = b""
    dpi: tuple[float, float] | None = None

    @property
    def orientation(self) -> int:
        value = self.exif_tags().get(ORIENTATION, 1)
        return value if value in range(1, 9) else 1

    def exif_tags(self) -> dict[int, Any]:
        """As much of the EXIF block as can be read."""
        if not self.exif:
            return {}
        from PIL import Image

        exif = Image.Exif()
        with forgiving():
            exif.load(self.exif)
        return nested_tags(exif)

    def pixels_per_metre(self) -> tuple[int, int] | None:
        """The spacing as PNG and BMP keep it, if it is known and in their range."""
        x, y = (round(value / METRES_PER_INCH) for value in self.dpi or (0, 0))
        return (x, y) if 0 < x < 2**31 and 0 < y < 2**31 else None

    def exif_with_dpi(self) -> bytes:
        """EXIF for a format with no exact place of its own for the spacing."""
        tags = self.exif_tags()
        if not self.dpi or X_RESOLUTION in tags:
            return self.exif
        x, y = self.dpi
        return pack_exif(tags | {X_RESOLUTION: x, Y_RESOLUTION: y, RESOLUTION_UNIT: 2})


def metadata_of(picture: Picture) -> Metadata:
    with reading(picture.path):
        return codec(picture.format).read_metadata(picture.path)


@contextmanager
def quietly() -> Iterator[None]:
    """Without Pillow's warnings, and one thread at a time, since the filters are process-wide."""
    with _PILLOW, warnings.catch_warnings(action="ignore"):
        yield


@contextmanager
def forgiving() -> Iterator[None]:
    """Cameras and editors write flawed metadata, which is no reason to refuse their pixels."""
    with quietly(), suppress(Exception):
        yield


def nested_tags(exif: Any) -> dict[int, Any]:
    """Pillow's `Exif` as a dict, with dicts in place of its pointers to sub-directories."""
    tags: dict[int, Any] = {}
    with forgiving():
        tags.update({code: exif[code] for code in exif if code not in (EXIF_IFD, GPS_IFD)})
        tags.update(
            {code: dict(exif.get_ifd(code)) for code in (EXIF_IFD, GPS_IFD) if code in exif}
        )
        if tags[EXIF_IFD].pop(INTEROP_IFD, None):
            tags[EXIF_IFD][INTEROP_IFD] = exif.get_ifd(INTEROP_IFD)
    return tags


def pack_directory(tags: dict[int, Any], header: bytes, offset: int, group: int | None) -> bytes:
    """Tags as a directory to be stored at `offset` in a file that starts with `header`."""
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    def pack(items: dict[int, Any]) -> bytes:
        directory = ImageFileDirectory_v2(header, group=group)
        directory.update(_as_stored(items))
        return directory.tobytes(offset)

    sound = {}
    for code, value in tags.items():
        with forgiving():  # One tag of the wrong type must not cost the others.
            pack({code: value})
            sound[code] = value
    with quietly():
        return pack(sound)


def _as_stored(value: Any) -> Any:
    """Pillow reads text as Latin-1, and writes all but ASCII as "?" unless it is given bytes."""
    if isinstance(value, dict):
        return {code: _as_stored(inner) for code, inner in value.items()}
    return value.encode("latin-1") if isinstance(value, str) and not value.isascii() else value


def pack_exif(tags: dict[int, Any]) -> bytes:
    header = b"II*\0\x08\0\0\0"
    return header + pack_directory(tags, header, len(header), None) if tags else b""


def dpi_of(x: Any, y: Any, unit: Any) -> tuple[float, float] | None:
    """Dots per inch from a resolution in one of TIFF's units: 2 is inches, 3 centimetres."""
    scale = {2: 1.0, 3: 2.54}.get(unit)
    with suppress(TypeError, ValueError):
        if scale and float(x) > 0 and float(y) > 0:
            return float(x) * scale, float(y) * scale
    return None
