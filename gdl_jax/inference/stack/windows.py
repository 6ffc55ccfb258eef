"""Average aligned planes in half-overlapping windows, with a weight for each DCT frequency.

A neighbour counts for less at a frequency where its pilot differs from the present one, or where
the noisy planes differ by more than their noise.
"""

from itertools import product
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gdl_jax.noise.blocks import dct_matrix

SIDE, HOP = 16, 8
MOST_NEIGHBOURS = 8
_TILE = 88  # small enough for the cache, and with no power of two to collide in it
_NOISY_WEIGHT, _NOISY_ALLOWANCE = 1.5, 1.25

_index = np.arange(SIDE)
_TAPER = np.sin(np.pi * (_index + 0.5) / SIDE)  # its squares sum to 1 across windows
ANALYSIS = (dct_matrix(SIDE) * _TAPER).astype(np.float32)


def _smoothing(width: float) -> np.ndarray:
    near = np.exp(-0.5 * ((_index[:, None] - _index) / width) ** 2)
    return (near / near.sum(1, keepdims=True)).astype(np.float32)


_NARROW, _WIDE = _smoothing(1.3), _smoothing(3.0)


def neighbourhood(number: int, length: int) -> range:
    """The planes that one draws on, itself included. At the ends they lie more to one side."""
    first = max(0, min(number - MOST_NEIGHBOURS // 2, length - MOST_NEIGHBOURS - 1))
    return range(first, min(length, first + MOST_NEIGHBOURS + 1))


class Merged(NamedTuple):
    change: np.ndarray  # (C, H, W), to add to the present plane
    left: np.ndarray  # (rows, columns, 16, 16): the share of independent noise's power that is left
    weights: np.ndarray  # (N,) each neighbour's mean


def merge(
    differences: np.ndarray,
    power: np.ndarray,
    variance: np.ndarray,
    louder: np.ndarray,
    caution: np.ndarray,
) -> Merged:
    """Window (i, j) is centred on the corner of pixel (8i, 8j).

    Args:
        differences: (N, 2, C, H, W) of each neighbour from the present plane: noisy, then pilot.
        power: (C, 16, 16) of the present plane's noise in each coefficient, at a variance of 1.
        variance: (H, W) of that noise.
        louder: (N,) each neighbour's variance over it.
        caution: (N, H/8, W/8) how much a difference between pilots counts against a neighbour.
    """
    count, _, channels, height, width = differences.shape
    rows, columns = (-(-side // HOP) + 1 for side in (height, width))
    tiles = [range(0, windows * HOP, _TILE) for windows in (rows, columns)]
    margins = [(HOP, len(t) * _TILE - side) for t, side in zip(tiles, (height, width), strict=True)]
    differences = np.pad(differences, [(0, 0)] * 3 + margins, "symmetric")
    variance = np.pad(variance, margins, "edge")[HOP::HOP, HOP::HOP]
    spare = np.subtract((MOST_NEIGHBOURS, *variance.shape), caution.shape)
    caution = np.pad(caution, np.c_[[0, 0, 0], spare], "edge")
    louder = np.resize(np.float32(louder), MOST_NEIGHBOURS)
    change, left = np.zeros_like(differences[0, 0]), np.zeros((*variance.shape, SIDE, SIDE), "f4")
    weights, step = np.zeros((*variance.shape, MOST_NEIGHBOURS), "f4"), _TILE // HOP
    for top, first in product(*tiles):
        pixels = np.s_[..., top : top + _TILE + HOP, first : first + _TILE + HOP]
        cells = np.s_[top // HOP : top // HOP + step, first // HOP : first // HOP + step]
        tile = np.zeros((MOST_NEIGHBOURS, 2, channels, _TILE + HOP, _TILE + HOP), np.float32)
        tile[:count] = differences[pixels]
        maps = variance[cells], caution[:, *cells]
        part, left[cells], weights[cells] = _merge_tile(tile, power, *maps, louder, count)
        change[pixels] += part
    return Merged(
        change[:, HOP : HOP + height, HOP : HOP + width],
        left[:rows, :columns],
        weights[:rows, :columns, :count].mean((0, 1)),
    )


@jax.jit
def _merge_tile(
    differences: Array, power: Array, variance: Array, caution: Array, louder: Array, count: Array
) -> tuple[Array, Array, Array]:
    scale = 1 / (power[..., None] * variance.ravel() + 1e-30)

    def add(number: Array, sums: tuple[Array, ...]) -> tuple[Array, ...]:
        change, total, squares, means = sums
        noisy, pilot = _transform(differences[number])
        mismatch = _both_axes(_NARROW, (pilot**2 * scale).sum(0))
        expected = _NOISY_ALLOWANCE * (1 + louder[number])
        excess = jax.nn.relu(_both_axes(_WIDE, (noisy**2 * scale).mean(0)) - expected)
        weight = 1 / (louder[number] + caution[number].ravel() * mismatch + _NOISY_WEIGHT * excess)
        squares += weight**2 * louder[number]
        return (
            change + weight * noisy,
            total + weight,
            squares,
            means.at[number].set(weight.mean((0, 1))),
        )

    ones = jnp.ones_like(scale[0])
    start = 0 * scale, ones, ones, jnp.zeros((len(louder), variance.size))
    change, total, squares, means = lax.fori_loop(0, count, add, start)
    inverse = jax.linear_transpose(_transform, differences[0, 0])
    left = jnp.moveaxis(squares / total**2, -1, 0).reshape(*variance.shape, SIDE, SIDE)
    return inverse(change / total)[0], left, means.T.reshape(*variance.shape, -1)


def _transform(pictures: Array) -> Array:
    """From (..., H, W) to (..., 16, 16, windows)."""
    *leading, height, width = pictures.shape
    cells = pictures.reshape(*leading, height // HOP, HOP, width // HOP, HOP)
    cells = jnp.moveaxis(cells, (-3, -1), (-4, -3))
    cells = jnp.concatenate([cells[..., :-1, :], cells[..., 1:, :]], axis=-4)
    cells = jnp.concatenate([cells[..., :-1], cells[..., 1:]], axis=-3)
    return _both_axes(ANALYSIS, lax.collapse(cells, -2))


def _both_axes(matrix: np.ndarray, windows: Array) -> Array:
    return jnp.einsum("ua,vb,...abn->...uvn", matrix, matrix, windows, precision="highest")
