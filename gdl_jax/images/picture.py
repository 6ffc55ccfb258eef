"""What a picture file holds, whatever its format.

A file is a sequence of pages, each (H, W, samples), and like pages make an array with named axes.
A page splits into planes, gray or RGB, and extra samples such as alpha, which are carried along.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from itertools import groupby
from pathlib import Path
from types import ModuleType
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from gdl_jax.errors import GdlError
from gdl_jax.images.axes import UNNAMED, Layout, guess_axes

Colour = Literal["gray", "RGB", "CMYK"]


def peak_of(dtype: DTypeLike) -> float:
    """The value of white in a type whose whole range is used."""
    return np.iinfo(np.dtype(dtype).name).max if np.dtype(dtype).kind in "iu" else 1.0


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report whatever a decoder raises as one line that names the file."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # Decoders raise every kind of error on a damaged file.
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        if not isinstance(error, GdlError) and not getattr(error, "strerror", None):
            cause = f"it is damaged or of an unsupported kind ({cause or type(error).__name__})"
        raise GdlError(f"cannot read {path}: {cause}") from error


@dataclass(frozen=True)
class Page:
    """The layout of one page. The last `extras` of its `samples` are not part of any plane."""

    height: int
    width: int
    samples: int
    dtype: np.dtype
    peak: float
    colour: Colour
    extras: int = 0
    premultiplied: bool = False  # by its alpha
    opaque: bool = False  # the file says that its extras are not alpha

    @classmethod
    def plain(
        cls, height: int, width: int, samples: int, dtype: DTypeLike, peak: float | None = None
    ) -> "Page":
        """Gray, gray with alpha, RGB or RGBA, for 1, 2, 3 or 4 samples."""
        colour: Colour = "RGB" if samples > 2 else "gray"
        native = np.dtype(dtype).newbyteorder("=")
        return cls(height, width, samples, native, peak or peak_of(dtype), colour, 1 - samples % 2)

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height, self.width, self.samples

    @property
    def planes(self) -> list[slice]:
        """The samples of each plane."""
        if self.colour == "RGB":
            return [slice(0, 3)]
        return [slice(i, i + 1) for i in range(self.samples - self.extras)]


@dataclass(frozen=True)
class Picture:
    """A picture file's header. If its pages differ, the attributes describe the first."""

    path: Path
    format: str  # Its module in `formats`.
    pages: tuple[Page, ...]
    array_shape: tuple[int, ...] | None = None  # Of all the pages, if the file states its axes.
    stack_axes: str = ""  # Those that it names, before a page's own.
    sample_axis: str = ""  # Where a page's samples are slices or time points.
    given: Layout | None = None  # In place of the file's own axes.
    no_data: float | None = None
    planar: bool = False  # It stores, and tifffile shows, a page's samples before its rows.
    quality: int | None = None  # With which to write it in a lossy format.
    retyped: bool = False  # The pages are to be written in another type than `path` holds,
    float_residual: bool = False  # and perhaps as a residual.

    @property
    def height(self) -> int:
        return self.pages[0].height

    @property
    def width(self) -> int:
        return self.pages[0].width

    @property
    def channels(self) -> int:
        """Channels in a plane: 3 for RGB, otherwise 1."""
        return 3 if self.pages[0].colour == "RGB" else 1

    @property
    def dtype(self) -> np.dtype:
        return self.pages[0].dtype

    @property
    def peak(self) -> float:
        """The value of white."""
        return self.pages[0].peak

    @property
    def plane_count(self) -> int:
        return sum(len(page.planes) for page in self.pages)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the file as one array, given that its pages are alike."""
        page = self.pages[0]
        stack = (len(self.pages),) if len(self.pages) > 1 else ()
        return self.array_shape or stack + page.shape[: 3 if page.samples > 1 else 2]

    def series(self) -> list[tuple[Page, int, Layout]]:
        """Each run of like pages as one array: its page, how many there are, and its axes."""
        runs = [(page, len(list(run))) for page, run in groupby(self.pages)]
        if len(runs) == 1:
            return [(*runs[0], self.given or self._layout())]
        return [
            Picture(self.path, self.format, (page,) * count).series()[0] for page, count in runs
        ]

    def _layout(self) -> Layout:
        page, shape = self.pages[0], self.shape
        gray = page.colour == "gray" and page.samples - page.extras == 1
        samples = self.sample_axis or ("S" if gray or page.colour == "RGB" else "C")
        own = "YX" + samples * (page.samples > 1)
        stack = self.stack_axes or UNNAMED * (len(shape) - len(own))
        if "C" in own:
            stack = stack.replace("C", UNNAMED)
        if own == "YX" and not stack.strip(UNNAMED):
            # Nothing is named, so the rule for arrays holds, short of making gray pages colour.
            guess = guess_axes(shape)
            if guess.endswith("YX") or (self.array_shape and guess.endswith("C")):
                return Layout(shape, guess)
            stack = "C" if len(shape) == 3 and shape[0] <= 4 else stack
        alpha = page.extras == 1 and samples == "S" and not page.opaque
        return Layout(shape, stack + own, page.extras, alpha)

    def read_pages(self) -> Iterator[np.ndarray]:
        """Decode one (H, W, samples) page at a time."""
        with reading(self.path):
            for page, pixels in zip(self.pages, codec(self.format).read_pages(self), strict=True):
                yield pixels.reshape(page.shape).astype(page.dtype, copy=False)

    def planes(self) -> Iterator[np.ndarray]:
        """Decode one (H, W, 1) or (H, W, 3) plane at a time, in the file's own type and units."""
        for page, pixels in zip(self.pages, self.read_pages(), strict=True):
            for samples in page.planes:
                yield pixels[..., samples]


def codec(name: str) -> ModuleType:
    """A format's module, imported late so that only the libraries in use are loaded."""
    return import_module(f"gdl_jax.images.formats.{name}")
