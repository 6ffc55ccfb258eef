"""The file formats: how each is recognised and what each can hold.

Each has a module here with four functions:

    read_header(path) -> Picture
    read_pages(picture) -> Iterator[ndarray]     one page at a time, samples last
    read_metadata(path) -> Metadata              the part that other formats can hold too
    write(picture, path, pages) -> None          `picture` is the source, in any format

A writer whose source is in its own format also copies what only that format can hold.
"""

from dataclasses import dataclass

from gdl_jax.images.picture import Page, Picture


@dataclass(frozen=True)
class Format:
    """A format and its limits. None means no limit."""

    module: str
    suffixes: tuple[str, ...]
    signature: bytes  # A pattern for the first bytes.
    dtypes: tuple[str, ...] | None = None
    layouts: tuple[str, ...] | None = None
    max_side: int | None = None
    stacks: bool = False
    mixed_pages: bool = False
    shown_unrotated: bool = False  # Viewers show it, yet it has nowhere to keep an orientation.

    def lacks(self, picture: Picture) -> str | None:
        """What about these pixels the format cannot hold, if anything."""
        page = picture.pages[0]
        if len(picture.pages) > 1 and not self.stacks:
            return f"{len(picture.pages)} pages"
        if len(set(picture.pages)) > 1 and not self.mixed_pages:
            return "pages that differ in size or type"
        if self.dtypes and page.dtype.name not in self.dtypes:
            return f"{page.dtype.name} values"
        if self.layouts and _layout(page) not in self.layouts and picture.format != self.module:
            return _layout(page)
        if self.max_side and max(page.height, page.width) > self.max_side:
            return f"a side longer than {self.max_side} pixels"
        return None


def _layout(page: Page) -> str:
    several = page.colour == "gray" and len(page.planes) > 1
    colour = f"{len(page.planes)} channels" if several else page.colour
    if page.opaque:
        return f"{colour} with {_NOT_ALPHA}"
    return colour + {0: "", 1: " with alpha"}.get(page.extras, f" with {page.extras} extra samples")


_NOT_ALPHA = "an extra sample that is not alpha"
_8, _16 = ("uint8",), ("uint8", "uint16")
_OPAQUE = ("gray", "RGB")
_RGBA = (*_OPAQUE, "RGB with alpha")
_ANY_ALPHA = (*_RGBA, "gray with alpha")
_TIFF = rb"II[*+]\x00|MM\x00[*+]"
_PNM = rb"P[1-6][\s#]"

# A refusal suggests the first of these that would do.
FORMATS = (
    Format("png", (".png",), rb"\x89PNG", _16, _ANY_ALPHA, max_side=1_000_000),
    Format("tiff", (".tif", ".tiff", ".btf", ".tf8"), _TIFF, stacks=True, mixed_pages=True),
    Format("jpeg", (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"), rb"\xff\xd8\xff", _8,
           (*_OPAQUE, "CMYK"), max_side=65500),
    Format("webp", (".webp",), rb"RIFF....WEBP", _8, _ANY_ALPHA, max_side=16383),
    Format("avif", (".avif",), rb"....ftypavi[fs]", _8, _RGBA, max_side=16384),
    Format("bmp", (".bmp",), rb"BM", _8, _RGBA, shown_unrotated=True),
    Format("pnm", (".pnm", ".ppm"), _PNM, _16, _OPAQUE, shown_unrotated=True),
    Format("pnm", (".pgm", ".pbm"), _PNM, _16, ("gray",), shown_unrotated=True),
    Format("npy", (".npy",), rb"\x93NUMPY", None, (*_RGBA, f"RGB with {_NOT_ALPHA}"), stacks=True),
)  # fmt: skip
BY_SUFFIX = {suffix: entry for entry in FORMATS for suffix in entry.suffixes}
