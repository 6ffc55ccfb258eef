"""An array that is never held whole, as pieces that can be denoised anywhere and in any order.

The noise is surveyed once. Each piece is then read with the margins and neighbours that it needs.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from gdl_jax.images.axes import Layout
from gdl_jax.inference.frame import Levels
from gdl_jax.inference.grids import stretched
from gdl_jax.inference.output import converted
from gdl_jax.inference.plane import with_margin
from gdl_jax.inference.planes import Planes, denoise_planes
from gdl_jax.inference.progress import ignore
from gdl_jax.inference.settings import Settings, sigma_of_part
from gdl_jax.inference.stack.survey import Survey, survey
from gdl_jax.inference.stack.windows import neighbourhood
from gdl_jax.noise.model import NoiseModel

SIDE = 2048
_PIXELS, _LEAST_PLANES = 2**24, 16  # in a piece. Neighbours are read and denoised again.
_PATCHES = 4  # along a side that is longer than SIDE, for the survey
_PATTERN_CELL = 8
Index = tuple[slice, ...]


@dataclass(frozen=True)
class _Thinned:
    """A source whose planes are cut down to evenly spread patches, at most SIDE a side."""

    source: Any
    layout: Layout

    def __getitem__(self, index: tuple[Any, ...]) -> np.ndarray:
        axes = [self.layout.axes.index(letter) for letter in "YX"]
        kept = [axis for axis, at in enumerate(index) if isinstance(at, slice)]

        def joined(index: list[Any], axes: list[int]) -> np.ndarray:
            if not axes:
                part = self.source[tuple(index)]
                return part.compute() if hasattr(part, "compute") else part
            (axis, *rest), side = axes, SIDE // _PATCHES
            if (length := self.layout.shape[axis]) <= SIDE:
                return joined(index, rest)
            starts = np.linspace(0, length - side, _PATCHES, dtype=int) // 2 * 2
            patches = ([*index[:axis], slice(n, n + side), *index[axis + 1 :]] for n in starts)
            return np.ma.concatenate([joined(patch, rest) for patch in patches], kept.index(axis))

        return joined(list(index), axes)


@dataclass(frozen=True)
class Pieces:
    layout: Layout
    settings: Settings
    no_data: float | None
    dtype: np.dtype
    surveys: list[Survey]
    means: list[np.ndarray]  # of each channel's middle plane

    @classmethod
    def of(cls, planes: Planes, settings: Settings, dtype: np.dtype) -> "Pieces":
        layout, means = planes.layout, []
        thinned = replace(planes, source=_Thinned(planes.source, layout))
        surveys = thinned.surveys(settings)
        if not layout.stack_axes:
            surveys = [survey(thinned.usable, layout, c, settings) for c in range(layout.channels)]
        for channel in range(layout.channels):
            indices = [index for (index,) in layout.lines(channel, None)]
            means.append(Levels.of(thinned.usable(indices[len(indices) // 2]), 1).mean)
        return cls(layout, settings, planes.no_data, dtype, surveys, means)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of a piece, but for those at the far ends. It follows from the array's alone."""
        layout, shared = self.layout, {found.axis for found in self.surveys}
        pixels = min(SIDE, layout.length("Y")) * min(SIDE, layout.length("X"))
        planes = 2 ** int(np.log2(np.clip(_PIXELS / pixels, _LEAST_PLANES, 64)))
        most = {"Y": SIDE, "X": SIDE, "S": 4}
        return tuple(
            min(length, planes if axis in shared else most.get(layout.axes[axis], 1))
            for axis, length in enumerate(layout.shape)
        )

    def grid(self) -> np.ndarray:
        return grid_of(self.layout.shape, self.shape)

    def needs(self, piece: Index) -> Index:
        """What must be read for a piece, which lies in one channel."""
        axis, needed = self._survey(piece).axis, list(piece)
        for i, (letter, length) in enumerate(zip(self.layout.axes, self.layout.shape, strict=True)):
            if letter in "YX":
                needed[i] = slice(*with_margin(piece[i]).indices(length)[:2])
            elif i == axis:
                first, last = (
                    neighbourhood(n, length) for n in (piece[i].start, piece[i].stop - 1)
                )
                needed[i] = slice(first.start, last.stop)
        return tuple(needed)

    def denoise(self, pixels: np.ndarray, piece: Index) -> np.ndarray:
        """From the `pixels` that the piece `needs`."""
        needed, found = self.needs(piece), self._survey(piece)
        layout = replace(self.layout, shape=pixels.shape)
        kept = tuple(
            slice(p.start - n.start, p.stop - n.start) for p, n in zip(piece, needed, strict=True)
        )
        sigma = sigma_of_part(self.settings.sigma, self.layout, self._channel(piece), needed)
        settings = self.settings._replace(sigma=self._cropped(sigma, needed))
        if any(layout.length(a) < self.layout.length(a) for a in "YX"):  # or seams would show
            settings = settings._replace(mean=self.means[self._channel(piece)])
        surveys = [found._replace(noise=self._cropped(found.noise, needed))]

        def wanted(index: tuple[Any, ...]) -> bool:
            return (
                found.axis is None
                or kept[found.axis].start <= index[found.axis] < kept[found.axis].stop
            )

        result, planes = converted(pixels, self.dtype), Planes(pixels, layout, self.no_data)
        region = kept[layout.axes.index("Y")], kept[layout.axes.index("X")]
        denoise_planes(planes, np.asarray(result), settings, ignore, region, surveys, wanted)
        return result[kept]

    def notes(self) -> list[str]:
        """What was found, in words."""
        notes = [f"axes {self.layout}"]
        for channel, found in enumerate(self.surveys):
            noise = found.noise or self.settings.sigma or "noise is estimated for each plane"
            notes.append(f"channel {channel}: " * (len(self.surveys) > 1) + str(noise))
            if found.axis is not None:
                notes.append(f"planes share along {self.layout.axes[found.axis]}")
            elif self.layout.stack_axes:
                notes.append("each plane on its own")
        return notes

    def _channel(self, piece: Index) -> int:
        return piece[self.layout.axes.index("C")].start if "C" in self.layout.axes else 0

    def _survey(self, piece: Index) -> Survey:
        return self.surveys[self._channel(piece)]

    def _cropped(self, noise: Any, needed: Index) -> Any:
        """With any map of the whole plane cut to what is read."""
        if not isinstance(noise, NoiseModel):
            return noise
        noise = replace(noise, channels=tuple(self._cropped(one, needed) for one in noise.channels))
        spans = [(needed[self.layout.axes.index(a)], self.layout.length(a)) for a in "YX"]
        if noise.pattern is None or all(span.stop - span.start == side for span, side in spans):
            return noise
        places = []
        for (span, side), cells in zip(spans, noise.pattern.shape, strict=True):
            edges = np.linspace(
                span.start, span.stop, (span.stop - span.start) // _PATTERN_CELL + 2
            )
            places.append((edges[1:] + edges[:-1]) / 2 * cells / side - 0.5)
        return replace(noise, pattern=stretched(noise.pattern, *places))


def grid_of(shape: tuple[int, ...], piece: tuple[int, ...]) -> np.ndarray:
    """The index of each piece of that shape, in an array with an axis for each of `shape`'s."""
    spans = [
        [slice(*ends) for ends in pairwise([*range(0, length, step), length])]
        for length, step in zip(shape, piece, strict=True)
    ]
    grid = np.empty([len(along) for along in spans], object)
    for place in np.ndindex(grid.shape):
        grid[place] = tuple(along[n] for along, n in zip(spans, place, strict=True))
    return grid
