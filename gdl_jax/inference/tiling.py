"""A picture of any size as overlapping tiles of a few shapes."""

from dataclasses import replace
from itertools import product
from typing import NamedTuple

import jax
import numpy as np

from gdl_jax.inference.frame import Scene
from gdl_jax.inference.settings import Progress
from gdl_jax.inference.tile import tile_residual
from gdl_jax.model.architecture import Architecture
from gdl_jax.model.padding import margin, reflected_indices
from gdl_jax.model.parameters import Model

SIDES = (*range(64, 768, 64), *range(768, 1537, 128))
_MOST_CODES = 768  # along a side of a tile


class Job(NamedTuple):
    """What every pass over one picture shares."""

    filters: Model  # from `generate_filters`
    exact_size: bool  # compile for this very size, which many planes of it repay
    progress: Progress

    def share(self, start: float, length: float) -> "Job":
        """For a pass that is that part of the work."""
        return self._replace(progress=lambda done: self.progress(start + length * done))


class Span(NamedTuple):
    """Along one axis: what a tile reads, and the part of that whose result is kept."""

    read: slice
    kept: slice

    @property
    def kept_in_tile(self) -> slice:
        return slice(self.kept.start - self.read.start, self.kept.stop - self.read.start)


def halo(architecture: Architecture) -> int:
    """The margin past which a tile's edge no longer shows. Influence spreads like a random walk."""
    reach = 2 * (architecture.size // 2) * architecture.layers**0.5
    return _round_up(reach + 10, architecture.stride)


def _round_up(length: float, stride: int) -> int:
    return int(-(-length // stride) * stride)


def plan(
    length: int, architecture: Architecture, exact_size: bool = False
) -> tuple[int, list[Span]]:
    """The tile side that covers `length` with the least work, and the tiles."""
    overlap, stride = halo(architecture), architecture.stride
    sides = [_round_up(side, stride) for side in SIDES if side <= _MOST_CODES * stride]
    sides[-1] = max(sides[-1], 4 * overlap)
    if exact_size and length < sides[-1]:
        sides = [length]

    def count(side: int) -> float:
        if length <= side:
            return 1
        return -(-(length - 2 * overlap) // (side - 2 * overlap)) if side >= 4 * overlap else np.inf

    side = min(reversed(sides), key=lambda side: side * count(side))
    starts = [index * (side - 2 * overlap) for index in range(int(count(side)))]
    seams = [0, *(start + overlap for start in starts[1:]), length]
    return side, [
        Span(slice(start, min(start + side, length)), slice(*seams[index : index + 2]))
        for index, start in enumerate(starts)
    ]


@jax.jit
def _transposed(filters: Model) -> Model:
    analysis, synthesis = jax.tree.map(lambda bank: bank.mT, (filters.analysis, filters.synthesis))
    return replace(filters, analysis=analysis, synthesis=synthesis)


def tiled_residual(job: Job, scene: Scene) -> np.ndarray:
    """What the model removes from a scene, as float32 (H, W, C)."""
    filters, stride = job.filters, job.filters.architecture.stride
    # A tall picture is a wide one under transposed filters, which halves the shapes to compile.
    if transposed := scene.sigma.shape[0] > scene.sigma.shape[1]:
        scene, filters = Scene(*(part.swapaxes(0, 1) for part in scene)), _transposed(filters)
    # Padding the indices spares a padded copy of the picture.
    rows, columns = (reflected_indices(side, stride) for side in scene.sigma.shape)
    residual = np.empty((len(rows), len(columns), scene.picture.shape[2]), np.float32)
    (height, row_spans), (width, column_spans) = (
        plan(length, filters.architecture, job.exact_size) for length in residual.shape[:2]
    )
    tiles = list(product(row_spans, column_spans))
    for number, (down, across) in enumerate(tiles, 1):
        read = rows[down.read], columns[across.read]
        picture, sigma = (_tile(x, *read, height, width) for x in (scene.picture, scene.sigma))
        extent = np.array([len(indices) for indices in read], np.int32)
        found = np.asarray(tile_residual(filters, picture, sigma, scene.correlation, extent))
        residual[down.kept, across.kept] = found[down.kept_in_tile, across.kept_in_tile]
        job.progress(number / len(tiles))
    (top, bottom), (left, right) = ((m := margin(n, stride), m + n) for n in scene.sigma.shape)
    residual = residual[top:bottom, left:right]
    return residual.swapaxes(0, 1) if transposed else residual


def _tile(
    picture: np.ndarray, rows: np.ndarray, columns: np.ndarray, height: int, width: int
) -> np.ndarray:
    """Those rows and columns, with zeros below and to the right."""
    tile = np.zeros((height, width, *picture.shape[2:]), np.float32)
    first = columns.min()
    tile[: len(rows), : len(columns)] = picture[rows, first : columns.max() + 1].take(
        columns - first, 1
    )
    return tile
