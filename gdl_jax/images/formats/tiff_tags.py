"""TIFF tags: those copied from page to page, and those shared with other formats."""

import re
import struct
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import PHOTOMETRIC, TIFF, TiffFile, TiffPage, TiffTag

from gdl_jax.images import metadata as meta
from gdl_jax.images.picture import Picture

Tag = tuple[int, int, int, Any, bool]  # Code, type, count, value, and for a first page only.
DESCRIPTION, XMP, ICC = 270, 700, 34675
FIRST_PAGE_ONLY = {DESCRIPTION, 50838, 50839}  # The last two are ImageJ's LUTs, ranges and info.
_COLOUR_MAP = 320
_BYTE, _ASCII, _SHORT, _UNDEFINED = 1, 2, 3, 7
_RATIONALS = {5: "I", 10: "i"}
_POINTER_TYPES = (13, 18)
_NOT_COPIED = {
    *TIFF.TAG_FILTERED,
    *(254, 282, 283, 296),  # Given to the writer as arguments.
    *(288, 289, 292, 293, 347, *range(512, 522), 529, 530, 531, 532, 50674),  # The old encoding.
    *(33471, 33560, 33628, 33629, 33630, 33631, 34412),  # Vendors' offsets into the old file.
    37724,  # Photoshop's layers, which it would show in place of the new pixels.
}
_OF_THE_TYPE = {280, 281, 340, 341}  # The least and greatest samples.
_OF_THE_VALUES = {_COLOUR_MAP, 42113, 50838, 50839}
_METRES = {"m": 1, "cm": 1e-2, "mm": 1e-3, "nm": 1e-9, "inch": meta.METRES_PER_INCH}
_METRES |= dict.fromkeys(("micron", "microns", "um", "µm", "μm", "\\u00B5m"), 1e-6)


def _stored(tag: TiffTag) -> bytes:
    file = tag.parent.filehandle
    file.seek(tag.valueoffset)
    return file.read(tag.valuebytecount)


def copied_tags(page: TiffPage, picture: Picture, dtype: np.dtype) -> list[Tag]:
    """A page's tags, as stored. What describes the old type, or the old values, is left out."""
    tags, residual = [], picture.float_residual
    retyped = picture.retyped or page.bitspersample < 8
    for tag in page.tags.values():
        if tag.code in _NOT_COPIED or tag.dtype in _POINTER_TYPES or not tag.count:
            continue
        if (retyped and tag.code in _OF_THE_TYPE) or (residual and tag.code in _OF_THE_VALUES):
            continue
        # A palette is the writer's to store. ImageJ's LUT for deeper pixels is a plain tag.
        if tag.code == _COLOUR_MAP and page.photometric == PHOTOMETRIC.PALETTE:
            continue
        value: Any = _stored(tag)
        if tag.dtype in _RATIONALS:  # tifffile miscounts these when given bytes.
            layout = f"{page.parent.byteorder}{2 * tag.count}{_RATIONALS[tag.dtype]}"
            value = struct.unpack(layout, value)
        elif retyped and tag.code == DESCRIPTION:
            value = _retyped_description(value, dtype, residual)
        tags.append((tag.code, int(tag.dtype), tag.count, value, tag.code in FIRST_PAGE_ONLY))
    return tags


def _retyped_description(text: bytes, dtype: np.dtype, residual: bool) -> bytes:
    if residual and text.startswith(
        b"ImageJ="
    ):  # Less the display range and calibration of the old values.
        return re.sub(rb"(?m)^(min|max|cf|c\d+|vunit)=.*\n?", b"", text)
    if b"OME>" in text[-100:]:
        name = {"float32": "float", "float64": "double"}.get(dtype.name, dtype.name).encode()
        text = re.sub(rb'(\s(?:Pixel)?Type=")(bit|u?int\d+|float|double)"', rb'\1%b"' % name, text)
        return re.sub(rb'\sSignificantBits="\d+"', b"", text)
    return text


def rename_in_ome(path: Path, old: str, new: str) -> None:
    """OME-XML names its own file, which after a renaming would send readers to the source."""
    before, after = (f'FileName="{escape(name, quote=False)}"'.encode() for name in (old, new))
    with TiffFile(path, mode="r+") as tif:
        for tag in tif.pages.first.tags.getall(DESCRIPTION) or ():
            if old != new and before in (text := _stored(tag)):
                tag.overwrite(text.replace(before, after))


def exif_tags(tif: TiffFile) -> dict[int, Any]:
    """The first page's tags that belong in an EXIF block."""
    from PIL import Image

    exif = Image.Exif()
    exif.bigtiff, exif.endian = tif.is_bigtiff, tif.byteorder
    with Path(tif.filehandle.path).open("rb") as file:
        with meta.forgiving():
            exif.load_from_fp(file, tif.pages.first.offset)
        tags = meta.nested_tags(exif)
    wanted = {*meta.TEXT_TAGS, meta.ORIENTATION, meta.EXIF_IFD, meta.GPS_IFD}
    if tif.is_imagej or tif.is_ome or tif.is_shaped:
        wanted.remove(DESCRIPTION)  # It describes this file's pages.
    return {code: value for code, value in tags.items() if code in wanted}


def metadata_in(tif: TiffFile) -> meta.Metadata:
    tags = tif.pages.first.tags
    icc, xmp = (_stored(tags[code]) if code in tags else b"" for code in (ICC, XMP))
    return meta.Metadata(meta.pack_exif(exif_tags(tif)), icc, xmp, _dpi(tif))


def _dpi(tif: TiffFile) -> tuple[float, float] | None:
    page = tif.pages.first
    with meta.forgiving():  # Microscopes state the spacing, or its unit, in the description.
        if tif.is_ome:
            stated = dict(re.findall(r'PhysicalSize(\w+)="([^"]*)"', page.description)[::-1])
            x, y = (float(stated[a]) * _METRES[stated.get(f"{a}Unit", "um")] for a in "XY")
            return meta.METRES_PER_INCH / x, meta.METRES_PER_INCH / y
        scale = meta.METRES_PER_INCH / _METRES[(tif.imagej_metadata or {})["unit"]]
        return meta.dpi_of(page.resolution[0] * scale, page.resolution[1] * scale, 2)
    if meta.X_RESOLUTION not in page.tags:
        return None
    return meta.dpi_of(*page.resolution, page.resolutionunit)


def tags_for(metadata: meta.Metadata) -> list[Tag]:
    """Another format's metadata as tags, apart from the spacing and EXIF's sub-directories."""
    exif = metadata.exif_tags()
    texts = {code: exif[code] for code in meta.TEXT_TAGS if isinstance(exif.get(code), str)}
    # Pillow decodes text as Latin-1, so this gives back the stored bytes.
    blocks = [(code, _ASCII, text.encode("latin-1", "replace")) for code, text in texts.items()]
    blocks += [(XMP, _BYTE, metadata.xmp), (ICC, _UNDEFINED, metadata.icc)]
    tags: list[Tag] = [(code, kind, len(data), data, True) for code, kind, data in blocks if data]
    if meta.ORIENTATION in exif:
        tags.append((meta.ORIENTATION, _SHORT, 1, metadata.orientation, True))
    return tags
