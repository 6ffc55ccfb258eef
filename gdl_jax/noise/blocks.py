"""What the blind estimator sees of a picture: the spectra of some 16×16 blocks.

Every feature is a ratio, so the picture's units and offset make no difference.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gdl_jax.model.colour import colour_basis

BLOCK = 16
BAND_EDGES = (0, 1, 2, 4, 7, 11, 16)  # of DCT index, along each axis
BANDS = (len(BAND_EDGES) - 1) ** 2
BAND_SHARES = np.outer(np.diff(BAND_EDGES), np.diff(BAND_EDGES)).ravel() / BLOCK**2
FINE = 14  # the bands from this one on hold mostly fine detail
KNOTS = 6  # brightness levels at which the gain is estimated
ENOUGH_BLOCKS = 128

_index = np.arange(BLOCK)
_DCT = np.cos(np.pi * np.outer(_index, _index + 0.5) / BLOCK).astype(np.float32)
_DCT /= np.linalg.norm(_DCT, axis=1, keepdims=True)
_AVERAGE = np.array(
    [((_index >= low) & (_index < high)) / (high - low) for low, high in pairwise(BAND_EDGES)],
    np.float32,
)


class Blocks(NamedTuple):
    """N blocks of a picture with C opponent channels."""

    spectra: np.ndarray  # (C, N, BANDS + 12) log energies over `unit`: bands, then their evenness
    context: np.ndarray  # (N, 5): brightness in [0, 1] first
    unit: np.ndarray  # (C,) a typical energy of the fine detail
    darkest: float
    brightest: float


def pick_blocks(picture: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` (16, 16, C) blocks spread over the picture, as float64.

    Constant ones, such as borders and burnt-out skies, say nothing of the noise and are left out.
    """
    rows, columns = picture.shape[0] // BLOCK, picture.shape[1] // BLOCK
    grid = picture[: rows * BLOCK, : columns * BLOCK].reshape(rows, BLOCK, columns, BLOCK, -1)
    order = np.random.default_rng(0).permutation(rows * columns)
    picked: list[np.ndarray] = []
    for first in range(0, len(order), most):
        row, column = np.divmod(order[first : first + most], columns)
        blocks = grid[row, :, column]
        usable = (blocks != blocks[:, :1, :1]).any((1, 2, 3)) & np.isfinite(blocks).all((1, 2, 3))
        picked.append(blocks[usable])
        if sum(map(len, picked)) >= most:
            break
    return np.concatenate(picked)[:most].astype(np.float64)


def opponent(blocks: np.ndarray) -> np.ndarray:
    """(N, 16, 16, C) blocks as float32 (C, N, 16, 16) on the opponent axes."""
    pixels = blocks.astype(np.float32).reshape(len(blocks), BLOCK**2, -1)
    planes = colour_basis(blocks.shape[-1]) @ pixels.mT
    return planes.swapaxes(0, 1).reshape(-1, *blocks.shape[:3])


def band_energies(planes: np.ndarray) -> np.ndarray:
    """The mean squared DCT coefficient in each band of (..., 16, 16) blocks."""
    # Block by block: one large product would wake BLAS's threads, which then spin beside JAX's.
    squares = np.square(_DCT @ planes @ _DCT.T)
    return (_AVERAGE @ squares @ _AVERAGE.T).reshape(*planes.shape[:-2], BANDS)


def describe(blocks: np.ndarray) -> Blocks:
    """The features of (N, 16, 16, C) blocks, none of them constant."""
    low, high = blocks.min(), blocks.max()
    scaled = ((blocks - low) / (high - low)).astype(np.float32)
    flat = scaled.reshape(len(blocks), -1)
    means = flat.mean(1)
    planes = opponent(scaled - means[:, None, None, None])
    bands = band_energies(planes - planes.mean((2, 3), keepdims=True))
    bands[..., 0] = bands.mean(-1)  # a block's mean is picture, so its variance takes that slot
    energies = np.concatenate([bands, _evenness(planes)], axis=-1)
    # The floor keeps channels with nothing in them, such as a gray picture's colour, finite.
    unit = np.quantile(
        bands[..., 1:].mean(-1) ** 0.25 * bands[..., FINE:].mean(-1) ** 0.75, 0.25, axis=1
    )
    unit = np.maximum(unit, 1e-4 * unit.max() + 1e-14)
    spread = max(float(np.ptp(means)), 1e-6)
    context = np.stack(
        np.broadcast_arrays(
            (means - means.min()) / spread,
            np.sqrt((flat == 0).mean(1)),  # clipping flattens noise
            np.sqrt((flat == 1).mean(1)),
            np.log1p(spread / np.sqrt(unit.max())) / 4,
            np.log(min(len(blocks), ENOUGH_BLOCKS) / ENOUGH_BLOCKS) / 2,
        ),
        axis=1,
        dtype=np.float32,
    )
    spectra = np.log(energies / unit[:, None, None] + 1e-4).astype(np.float32)
    darkest = low + (high - low) * float(means.min())
    return Blocks(
        spectra,
        context,
        unit.astype(np.float64) * (high - low) ** 2,
        darkest,
        darkest + (high - low) * spread,
    )


def _evenness(planes: np.ndarray) -> np.ndarray:
    """Quantiles of Haar detail energy at three scales. Noise fills a block evenly; edges do not."""
    quantiles = []
    for cell in (2, 1, 1):
        a, b, c, d = (planes[..., i::2, j::2] for i in (0, 1) for j in (0, 1))
        planes = (a + b + c + d) / 2
        detail = (
            np.square(a + b - c - d) + np.square(a - b + c - d) + np.square(a - b - c + d)
        ) / 12
        cells = (
            sum(detail[..., i::cell, j::cell] for i in range(cell) for j in range(cell)) / cell**2
        )
        ranked = np.sort(np.reshape(cells, (*planes.shape[:2], -1)), axis=-1)
        quantiles.append(ranked[..., np.linspace(0, ranked.shape[-1] - 1, 4).astype(int)])
    return np.concatenate(quantiles, axis=-1)
