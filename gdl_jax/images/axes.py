"""The names of an array's axes, in tifffile's letters, and the planes that they divide it into."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gdl_jax.errors import GdlError, option

UNNAMED = "Q"  # an axis of a stack
_LETTERS = "YXTZCS" + UNNAMED


def guess_axes(shape: tuple[int, ...]) -> str:
    """The axes of an array that does not name them."""
    if len(shape) < 2:
        raise GdlError(f"a picture has at least the axes (H, W), and this is {shape}")
    if len(shape) > 2 and shape[-1] in (3, 4):
        return UNNAMED * (len(shape) - 3) + "YXS"
    if len(shape) > 2 and (shape[-1] <= 2 or 4 * shape[-1] < min(shape[-3:-1])):
        return UNNAMED * (len(shape) - 3) + "YXC"
    return "CYX" if len(shape) == 3 and shape[0] <= 4 else UNNAMED * (len(shape) - 2) + "YX"


@dataclass(frozen=True)
class Layout:
    """An array's shape and axes. A plane is (Y, X) with the gray or RGB samples of S.

    Attributes:
        extras: entries at the end of S, or else of C, that are only carried along.
        alpha: whether the first of those is alpha.
    """

    shape: tuple[int, ...]
    axes: str
    extras: int = 0
    alpha: bool = False

    @classmethod
    def of(cls, shape: tuple[int, ...], axes: str | None = None) -> "Layout":
        """From a user's `axes`, or else by `guess_axes`."""
        axes = guess_axes(shape) if axes is None else str(axes).upper().replace("I", UNNAMED)
        named = axes.replace(UNNAMED, "")
        if set(axes) - set(_LETTERS) or len(set(named)) < len(named) or not set(axes) >= set("YX"):
            raise GdlError(
                f"{option('axes')} must hold Y and X, and may hold T, Z, C and S, once each; "
                f"not {axes}"
            )
        if len(axes) != len(shape):
            raise GdlError(f"{option('axes', axes)} does not fit the shape {shape}")
        samples = shape[axes.index("S")] if "S" in axes else 1
        if samples > 4:
            raise GdlError(f"S is gray or RGB, with or without alpha, not {samples} long; use C")
        return cls(shape, axes, 1 - samples % 2, samples % 2 == 0)

    def length(self, letter: str) -> int:
        return self.shape[self.axes.index(letter)] if letter in self.axes else 1

    @property
    def colours(self) -> int:
        """The samples in a plane."""
        return self.length("S") - self.extras if "S" in self.axes else 1

    @property
    def channels(self) -> int:
        return self.length("C") - ("S" not in self.axes) * self.extras

    @property
    def plane_count(self) -> int:
        return math.prod(self._outer().values())

    def _outer(self) -> dict[int, int]:
        """The lengths of the axes that planes are counted along."""
        lengths = {i: n for i, n in enumerate(self.shape) if self.axes[i] not in "YXS"}
        return lengths | ({self.axes.index("C"): self.channels} if "C" in self.axes else {})

    def planes(self) -> Iterator[tuple[int, tuple[Any, ...]]]:
        """The channel of each plane, and the index that takes it from the array with all of S."""
        outer = self._outer()
        for place in np.ndindex(*outer.values()):
            at = dict(zip(outer, place, strict=True))
            index = tuple(at.get(axis, slice(None)) for axis in range(len(self.axes)))
            yield at.get(self.axes.find("C"), 0), index

    @property
    def stack_axes(self) -> list[int]:
        """Those of time, depth or no name that have more than one plane."""
        return [i for i, n in self._outer().items() if n > 1 and self.axes[i] != "C"]

    def lines(self, channel: int, axis: int | None) -> list[list[tuple[Any, ...]]]:
        """A channel's planes, grouped into those along an axis, or with None each on its own."""
        planes = [index for number, index in self.planes() if number == channel]
        if axis is None:
            return [[index] for index in planes]
        return [
            [(*index[:axis], i, *index[axis + 1 :]) for i in range(self.shape[axis])]
            for index in planes
            if index[axis] == 0
        ]

    def as_yxs(self, part: np.ndarray) -> np.ndarray:
        """A view, shaped (H, W, samples), of what such an index takes."""
        inner = [letter for letter in self.axes if letter in "YXS"]
        return np.atleast_3d(part.transpose([inner.index(a) for a in "YXS" if a in inner]))

    def __str__(self) -> str:
        return f"{self.axes} {'×'.join(map(str, self.shape))}"
