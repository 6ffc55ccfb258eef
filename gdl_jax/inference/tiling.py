"""A picture of any size as overlapping tiles of a few shapes."""

from contextlib import closing
from functools import partial
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from gdl_jax.inference.frame import Scene
from gdl_jax.inference.progress import Progress
from gdl_jax.inference.tile import tile_residual
from gdl_jax.inference.workers import in_parallel, workers_for
from gdl_jax.model.architecture import Architecture
from gdl_jax.model.padding import margin, reflected_indices
from gdl_jax.model.parameters import Model

# From 192 up, padding adds at most a sixth to a side.
SIDES = (64, 128, *range(192, 512, 32), *range(512, 768, 64), *range(768, 1025, 128))
_MOST_CODES = 512  # along a side of a tile
_TILE_COST = 128 * 128  # in pixels: what a tile takes beyond its area


class Job(NamedTuple):
    """What every pass over one picture shares."""

    model: Model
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


def tilings(
    length: int, architecture: Architecture, exact_size: bool = False
) -> dict[int, list[Span]]:
    """Along one axis, the even tiles that cover `length`, for the least side at each count."""
    overlap, stride = halo(architecture), architecture.stride
    sides = [_round_up(side, stride) for side in SIDES if side <= _MOST_CODES * stride]
    sides[-1] = max(sides[-1], 4 * overlap)
    if exact_size and length < sides[-1]:
        sides = sorted([*sides, length])
    found, inner = dict[int, list[Span]](), length - 2 * overlap
    for side in sides:
        if side < min(length, 4 * overlap):
            continue
        count = 1 if length <= side else -(-inner // (side - 2 * overlap))
        if all(count < len(spans) for spans in found.values()):
            seams = (overlap + _round_up(n * inner / count, stride) for n in range(1, count))
            found[side] = [
                Span(
                    slice(max(0, start - overlap), min(stop + overlap, length)), slice(start, stop)
                )
                for start, stop in pairwise([0, *seams, length])
            ]
    return found


def tiled_residual(job: Job, scene: Scene) -> np.ndarray:
    """What the model removes from a scene, as float32 (H, W, C)."""
    model, stride = job.model, job.model.architecture.stride
    # A tall picture is a wide one under transposed filters, which halves the shapes to compile.
    if transposed := np.greater(*scene.sigma.shape):
        scene = Scene(*(part.swapaxes(0, 1) for part in scene))
    # Padding the indices spares a padded copy of the picture.
    rows, columns = (reflected_indices(side, stride) for side in scene.sigma.shape)
    residual = np.empty((len(rows), len(columns), scene.picture.shape[2]), np.float32)
    down, across = (tilings(n, model.architecture, job.exact_size) for n in residual.shape[:2])
    workers = workers_for()

    def duration(shape: tuple[int, int]) -> int:
        rounds = -(-len(down[shape[0]]) * len(across[shape[1]]) // workers)
        used_rows = down[shape[0]][0].read.stop  # blank rows are skipped
        return rounds * (used_rows * shape[1] + _TILE_COST)

    def run(vertical: Span, horizontal: Span) -> None:
        read = rows[vertical.read], columns[horizontal.read]
        picture, sigma = (_tile(x, *read, height, width) for x in (scene.picture, scene.sigma))
        extent = np.array([len(indices) for indices in read], np.int32)
        found = tile_residual(model, picture, sigma, scene.correlation, extent, transposed)
        found = np.asarray(found)[vertical.kept_in_tile, horizontal.kept_in_tile]
        residual[vertical.kept, horizontal.kept] = found

    height, width = min(product(down, across), key=duration)
    tasks = [partial(run, *spans) for spans in product(down[height], across[width])]
    with closing(in_parallel(tasks, min(workers, len(tasks)))) as finished:
        for number, _ in enumerate(finished, 1):
            job.progress(number / len(tasks))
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
