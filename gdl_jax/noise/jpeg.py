"""The noise of JPEG's quantisation, read from the pixels, so that it is found in any copy of them.

Coefficients under half a step become 0. That wipes the grain off flat areas, where noise is
measured, and leaves it beside detail with the rounding errors on top.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gdl_jax.noise.blocks import Blocks, dct_matrix
from gdl_jax.noise.features import BAND_RADII

SIDE = 8
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_DCT = dct_matrix(SIDE)
# The standard's example table, which encoders scale, at its lowest frequencies and over their mean.
_LOWEST = np.array([11, 10, 12, 12, 14, 14, 13, 16]) / 12.75
_STEPS = np.arange(2, 100, dtype=np.float32)[:, None, None]
_ROUNDING, _NEAR = 0.7, 0.75  # rounding and clipping move this share of coefficients by less
_LEAST_LOG_ODDS = 10
_PATCHES = 256


class Quantisation(NamedTuple):
    step: float  # at low frequencies, in 8-bit levels
    level: float  # in the picture's units

    def noise(self, channels: int) -> np.ndarray:
        """(C, BANDS) variances on the opponent axes.

        Fewer coefficients survive a larger step. So the error grows more slowly than the step does,
        and that of brightness is about white. Colour is stored at half size, and errs in blotches.
        """
        colour = 13 / (1 + (BAND_RADII / 3.5) ** 4)
        shares = np.stack([np.full_like(colour, 1.2 * channels), colour, colour])[:channels]
        return self.step**1.3 * self.level**2 * shares


def find_quantisation(blocks: Blocks) -> Quantisation | None:
    """None if there is no trace of one, as from a quality of about 90 up."""
    blocks = blocks.only(np.s_[:: -(-len(blocks.pixels) // _PATCHES)])
    levels, counts = np.unique(blocks.pixels[:, ::3, ::3], return_counts=True)
    levels = levels[counts > 2]  # not those of pixels that were filled in
    if not 2 < len(levels) <= 256 or np.average(counts > 2, weights=counts) < 0.5:
        return None
    unit = float(np.median(np.diff(levels)))
    pixels = ((blocks.pixels - levels[0]) / unit).astype(np.float32)
    luma = pixels @ _LUMA if pixels.shape[-1] == 3 else pixels[..., 0]
    grid = _grid_offset(luma, blocks.corners[:, 0]), _grid_offset(luma.mT, blocks.corners[:, 1])
    inside = np.arange(len(luma)), *((grid - blocks.corners) % SIDE).T
    lowest = _DCT[:3] @ sliding_window_view(luma, (SIDE, SIDE), (1, 2))[inside] @ _DCT[:3].T
    # A pattern repeats its blocks, which is no more evidence than one of them.
    steps = _steps(np.unique(lowest.reshape(-1, 9)[:, 1:].round(2), axis=0)) / _LOWEST
    steps = np.sort(steps[np.isfinite(steps)])
    # Steps that are found by chance are not in the proportions of a table.
    if len(steps) < 5 or steps[-2] > 2 * steps[1]:
        return None
    return Quantisation(float(np.median(steps)), unit)


def _grid_offset(patches: np.ndarray, tops: np.ndarray) -> int:
    """The first row of JPEG's blocks: there the finest detail is most often 0."""
    runs = sliding_window_view(patches[:, :-1, ::2], SIDE, 1)
    sizes = np.log(np.square(runs @ _DCT[4:].T) + 0.1).sum((2, 3))
    offsets = (tops[:, None] + np.arange(SIDE)) % SIDE
    return int(np.bincount(offsets.ravel(), sizes.ravel()).argmin())


def _steps(coefficients: np.ndarray) -> np.ndarray:
    """For each column of (N, K), the number whose multiples it holds, or NaN."""
    sizes = np.abs(coefficients)
    counted = sizes > 2 * _ROUNDING  # 0 is a multiple of anything
    near = np.abs(sizes - _STEPS * np.rint(sizes / _STEPS)) < _ROUNDING
    hits, by_chance = (near & counted).sum(1), 2 * _ROUNDING / _STEPS[:, 0]
    log_odds = hits * np.log(_NEAR / by_chance)
    log_odds += (counted.sum(0) - hits) * np.log((1 - _NEAR) / (1 - by_chance))
    return np.where(log_odds.max(0) > _LEAST_LOG_ODDS, _STEPS.ravel()[log_odds.argmax(0)], np.nan)
