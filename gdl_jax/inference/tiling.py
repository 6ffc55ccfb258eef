"""A picture of any size as overlapping tiles of a few shapes, sharing one mean and noise model."""

from dataclasses import replace
from itertools import product
from typing import NamedTuple

import jax
import numpy as np

from gdl_jax.inference.tile import TileNoise, tile_residual
from gdl_jax.model.architecture import Architecture
from gdl_jax.model.padding import margin, reflected_indices
from gdl_jax.model.parameters import Model
from gdl_jax.noise.blind import REACH
from gdl_jax.noise.blocks import KNOTS
from gdl_jax.noise.model import NoiseModel

SIDES = (*range(64, 768, 64), *range(768, 1537, 128))
_MOST_CODES = 768  # along a side of a tile


class Job(NamedTuple):
    """What every pass over one picture shares."""

    filters: Model  # from `generate_filters`
    white: float  # the picture's level that the network sees as 1
    snug: bool  # compile for this very size, which many planes of it repay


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


def plan(length: int, architecture: Architecture, snug: bool = False) -> tuple[int, list[Span]]:
    """The tile side that covers `length` with the least work, and the tiles."""
    margin, stride = halo(architecture), architecture.stride
    sides = [_round_up(side, stride) for side in SIDES if side <= _MOST_CODES * stride]
    sides[-1] = max(sides[-1], 4 * margin)
    if snug and length < sides[-1]:
        sides = [length]

    def count(side: int) -> float:
        if length <= side:
            return 1
        return -(-(length - 2 * margin) // (side - 2 * margin)) if side >= 4 * margin else np.inf

    side = min(reversed(sides), key=lambda side: side * count(side))
    starts = [index * (side - 2 * margin) for index in range(int(count(side)))]
    seams = [0, *(start + margin for start in starts[1:]), length]
    return side, [
        Span(slice(start, min(start + side, length)), slice(*seams[index : index + 2]))
        for index, start in enumerate(starts)
    ]


@jax.jit
def _transposed(filters: Model) -> Model:
    analysis, synthesis = jax.tree.map(lambda bank: bank.mT, (filters.analysis, filters.synthesis))
    return replace(filters, analysis=analysis, synthesis=synthesis)


def find_residual(job: Job, picture: np.ndarray, noise: NoiseModel) -> np.ndarray:
    """What the model removes from an (H, W, C) picture, as float32 in units of `white`."""
    filters, white, snug = job
    architecture, channels = filters.architecture, picture.shape[2]
    mean = _mean(picture, per_channel=channels != architecture.channels)
    tile_noise = _tile_noise(noise, channels, float(mean.mean()), white)
    # A tall picture is a wide one under transposed filters, which halves the shapes to compile.
    if transposed := picture.shape[0] > picture.shape[1]:
        picture, filters = picture.swapaxes(0, 1), _transposed(filters)
        tile_noise = tile_noise._replace(correlation=tile_noise.correlation.swapaxes(0, 1))
    # Padding the indices spares a padded copy of the picture.
    rows, columns = (reflected_indices(side, architecture.stride) for side in picture.shape[:2])
    residual = np.empty((len(rows), len(columns), channels), np.float32)
    (height, row_spans), (width, column_spans) = (
        plan(n, architecture, snug) for n in residual.shape[:2]
    )
    for down, across in product(row_spans, column_spans):
        part = _without_holes(
            (picture[np.ix_(rows[down.read], columns[across.read])] - mean) / white
        )
        tile, extent = np.zeros((height, width, channels), np.float32), part.shape[:2]
        tile[: extent[0], : extent[1]] = part
        found = np.asarray(tile_residual(filters, tile, np.array(extent, np.int32), tile_noise))
        residual[down.kept, across.kept] = found[down.kept_in_tile, across.kept_in_tile]
    top, left = (margin(side, architecture.stride) for side in picture.shape[:2])
    residual = residual[top : top + picture.shape[0], left : left + picture.shape[1]]
    return residual.swapaxes(0, 1) if transposed else residual


def _mean(picture: np.ndarray, per_channel: bool) -> np.ndarray:
    finite = np.isfinite(picture) if picture.dtype.kind == "f" else True
    return np.atleast_1d(picture.mean((0, 1) if per_channel else None, np.float64, where=finite))


def _tile_noise(noise: NoiseModel, channels: int, mean: float, white: float) -> TileNoise:
    brightness, gain = np.arange(KNOTS + 1.0), np.ones(KNOTS + 1)
    if noise.brightness is not None and noise.gain is not None:
        brightness, gain = (noise.brightness - mean) / white, noise.gain
    correlation = noise.correlation
    if correlation is None:
        correlation = np.zeros((2 * REACH + 1, 2 * REACH + 1, channels, channels))
        correlation[REACH, REACH] = np.eye(channels)
    parts = (brightness, gain * noise.sigma / white, correlation)
    return TileNoise(*(part.astype(np.float32) for part in parts))


def _without_holes(part: np.ndarray) -> np.ndarray:
    """Stand the nearest finite pixel in for each NaN or infinity, so that it cannot spread."""
    finite = np.isfinite(part)
    if finite.all():
        return part
    from scipy.ndimage import distance_transform_edt

    nearest = distance_transform_edt(~finite.all(-1), return_distances=False, return_indices=True)
    return np.nan_to_num(np.where(finite, part, part[tuple(nearest)]), posinf=0, neginf=0)
