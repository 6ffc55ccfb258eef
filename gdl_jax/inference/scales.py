"""A second pass at half size, for blotches that are wider than the filters."""

from dataclasses import replace

import numpy as np

from gdl_jax.inference.tiling import Job, find_residual
from gdl_jax.noise.model import NoiseModel

# Halving leaves white noise a quarter of its variance, and blotches nearly all of theirs.
_BLOTCHY = 0.33
_COARSE_SHARE = 0.7  # the two passes err differently, so a blend beats either
_SMALLEST_SIDE = 32


def two_scale_residual(job: Job, picture: np.ndarray, noise: NoiseModel) -> np.ndarray:
    """`find_residual`, with low frequencies from the halved picture if the noise is blotchy."""
    residual = find_residual(job, picture, noise)
    if noise.correlation is None or min(picture.shape[:2]) < _SMALLEST_SIDE:
        return residual
    coarse = _halved_correlation(noise.correlation)
    middle = len(coarse) // 2
    if coarse[middle, middle].trace() < _BLOTCHY * noise.correlation[middle, middle].trace():
        return residual
    change = find_residual(job, _halved(picture), replace(noise, correlation=coarse))
    change -= _halved(residual)
    _add_doubled(residual, _COARSE_SHARE * change)
    return residual


def _halved(picture: np.ndarray) -> np.ndarray:
    rows, columns = (side // 2 * 2 for side in picture.shape[:2])
    with np.errstate(invalid="ignore"):  # +∞ beside −∞ is a hole like any other
        total = np.add(picture[:rows:2, :columns:2], picture[1:rows:2, :columns:2], dtype=float)
        total += picture[:rows:2, 1:columns:2]
        total += picture[1:rows:2, 1:columns:2]
    return total / 4


def _halved_correlation(correlation: np.ndarray) -> np.ndarray:
    """That of the means of 2×2 pixels, with as many lags."""
    reach = len(correlation) // 2
    lags = np.arange(-reach, reach + 1)
    tent = np.maximum(0, 2 - np.abs(2 * lags[:, None] - lags)) / 4
    return np.einsum("ia,jb,abcd->ijcd", tent, tent, correlation, optimize=True)


def _add_doubled(picture: np.ndarray, half: np.ndarray) -> None:
    """Add `half` at twice its size, interpolated bilinearly."""
    padded = np.pad(half, [(1, 1), (1, 1), (0, 0)], mode="edge")
    height, width = half.shape[:2]
    for i in (0, 1):
        rows = 0.75 * padded[1:-1] + 0.25 * padded[2 * i : 2 * i + height]
        for j in (0, 1):
            phase = 0.75 * rows[:, 1:-1] + 0.25 * rows[:, 2 * j : 2 * j + width]
            picture[i : 2 * height : 2, j : 2 * width : 2] += phase
