"""What the learned estimator sees of stabilised blocks: their power spectra, and how even they are.

Every feature is a ratio, so the picture's units and offset make no difference.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gdl_jax.model.colour import colour_basis
from gdl_jax.noise.blocks import BLOCK, dct_matrix
from gdl_jax.noise.periodogram import Power, measure_power

BAND_EDGES = (0, 1, 2, 4, 7, 11, 16)  # of DCT index, along each axis
BANDS = (len(BAND_EDGES) - 1) ** 2
BAND_CENTRES = [(low + high - 1) / 2 for low, high in pairwise(BAND_EDGES)]
BAND_RADII = np.hypot.outer(BAND_CENTRES, BAND_CENTRES).ravel()
BAND_SHARES = np.outer(np.diff(BAND_EDGES), np.diff(BAND_EDGES)).ravel() / BLOCK**2
FINE = 14  # the bands from this one on hold mostly fine detail
ENERGIES = BANDS + 15  # with 12 of evenness and 3 from the periodogram
CONTEXT = 5
_ENOUGH_BLOCKS = 128

_index, _DCT = np.arange(BLOCK), dct_matrix(BLOCK)
_AVERAGE = np.array(
    [((_index >= low) & (_index < high)) / (high - low) for low, high in pairwise(BAND_EDGES)],
    np.float32,
)


class Features(NamedTuple):
    """Of N blocks with C opponent channels."""

    energies: np.ndarray  # (C, N, ENERGIES), over `unit`
    context: np.ndarray  # (N, CONTEXT)
    unit: np.ndarray  # (C,) a typical energy of the fine detail
    power: Power


def opponent(blocks: np.ndarray) -> np.ndarray:
    """(N, 16, 16, C) blocks as float32 (C, N, 16, 16) on the opponent axes."""
    pixels = blocks.astype(np.float32).reshape(len(blocks), BLOCK**2, -1)
    channels = colour_basis(blocks.shape[-1]) @ pixels.mT
    return channels.swapaxes(0, 1).reshape(-1, *blocks.shape[:3])


def band_energies(blocks: np.ndarray) -> np.ndarray:
    """The mean squared DCT coefficient in each band of (..., 16, 16) blocks."""
    # Block by block: one large product would wake BLAS's threads, which then spin beside JAX's.
    squares = np.square(_DCT @ blocks @ _DCT.T)
    return (_AVERAGE @ squares @ _AVERAGE.T).reshape(*blocks.shape[:-2], BANDS)


def describe(blocks: np.ndarray) -> Features:
    """The features of (N, 16, 16, C) blocks, none of them constant."""
    means = blocks.mean((1, 2), keepdims=True)
    centred = blocks - means
    scale = np.median(np.abs(centred).max((1, 2, 3)))
    channels = opponent((centred / scale).clip(-1e6, 1e6))
    bands, power = band_energies(channels), measure_power(np.moveaxis(channels, 0, -1))
    bands[..., 0] = bands.mean(-1)  # a block's mean is picture, so its variance takes that slot
    plain = np.stack([power.fine, power.middle, power.peaks + power.fine], axis=-1)
    energies = np.concatenate([bands, _evenness(channels), plain], axis=-1)
    typical = bands[..., 1:].mean(-1) ** 0.25 * bands[..., FINE:].mean(-1) ** 0.75
    unit = np.quantile(typical, 0.3, axis=1).astype(float)
    # The floor keeps channels with nothing in them, such as a gray picture's colour, finite.
    unit = np.maximum(unit, 1e-4 * unit.max() + 1e-14)
    brightness = means.mean((1, 2, 3))
    darkest, brightest = np.quantile(brightness, [0.02, 0.98])
    flat = blocks.reshape(len(blocks), BLOCK**2, -1).mT
    context = (
        ((brightness - darkest) / (brightest - darkest + 1e-3 * scale)).clip(0, 1),
        # Clipping flattens noise, and so do sparse counts and the flat areas of graphics.
        np.sqrt((flat == flat.min(-1, keepdims=True)).mean((1, 2))),
        np.sqrt((flat == flat.max(-1, keepdims=True)).mean((1, 2))),
        min(2, np.log1p((brightest - darkest) / scale / np.sqrt(unit.max())) / 4),
        np.log(min(len(blocks), _ENOUGH_BLOCKS) / _ENOUGH_BLOCKS) / 2,
    )
    return Features(
        (energies / unit[:, None, None]).astype(np.float32),
        np.stack(np.broadcast_arrays(*context), axis=1, dtype=np.float32),
        unit * scale**2,
        power.scaled(scale**2),
    )


def _evenness(blocks: np.ndarray) -> np.ndarray:
    """Quantiles of Haar detail energy at three scales. Noise fills a block evenly; edges do not."""
    quantiles = []
    for cell in (2, 1, 1):
        a, b, c, d = (blocks[..., i::2, j::2] for i in (0, 1) for j in (0, 1))
        blocks = (a + b + c + d) / 2
        detail = (
            np.square(a + b - c - d) + np.square(a - b + c - d) + np.square(a - b - c + d)
        ) / 12
        cells = (
            sum(detail[..., i::cell, j::cell] for i in range(cell) for j in range(cell)) / cell**2
        )
        ranked = np.sort(np.reshape(cells, (*blocks.shape[:2], -1)), axis=-1)
        quantiles.append(ranked[..., np.linspace(0, ranked.shape[-1] - 1, 4).astype(int)])
    return np.concatenate(quantiles, axis=-1)
