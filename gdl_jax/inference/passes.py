"""The passes of the network over a scene: at one or two scales, in one or eight orientations."""

from itertools import product

import numpy as np

from gdl_jax.inference.frame import Scene
from gdl_jax.inference.grids import from_cells
from gdl_jax.inference.tiling import Job, tiled_residual

# Halving leaves white noise a quarter of its variance, and blotches nearly all of theirs.
BLOTCHY = 0.33
_COARSE_SHARE = 0.7  # the two passes err differently, so a blend beats either
_SMALLEST_SIDE = 32


def find_residual(job: Job, scene: Scene, ensemble: bool = False) -> np.ndarray:
    """What the network removes from a scene."""
    if not ensemble:
        return _two_scale_residual(job, scene)
    total = np.zeros(scene.picture.shape, np.float32)
    for number, symmetry in enumerate(product((1, -1), (1, -1), (0, 1))):
        view, flipped = _flipped(total, *symmetry), Scene(*(_flipped(x, *symmetry) for x in scene))
        view += _two_scale_residual(job.share(number / 8, 1 / 8), flipped) / 8
    return total


def _flipped(array: np.ndarray, down: int, across: int, axis: int) -> np.ndarray:
    return array[::down, ::across].swapaxes(0, axis)


def _two_scale_residual(job: Job, scene: Scene) -> np.ndarray:
    """With low frequencies from the halved picture, if the noise is wider than the filters."""
    coarse, middle = _halved_correlation(scene.correlation), len(scene.correlation) // 2
    blotchy = coarse[middle, middle].trace() > BLOTCHY * scene.correlation[middle, middle].trace()
    if not blotchy or min(scene.sigma.shape) < _SMALLEST_SIDE:
        return tiled_residual(job, scene)
    residual = tiled_residual(job.share(0, 0.8), scene)
    half = Scene(_halved(scene.picture), scene.sigma[:-1:2, :-1:2], coarse.astype(np.float32))
    change = tiled_residual(job.share(0.8, 0.2), half) - _halved(residual)
    residual += from_cells(_COARSE_SHARE * change, 2, residual.shape)
    return residual


def _halved(picture: np.ndarray) -> np.ndarray:
    rows = picture[:-1:2] + picture[1::2]
    return (rows[:, :-1:2] + rows[:, 1::2]) / 4


def _halved_correlation(correlation: np.ndarray) -> np.ndarray:
    """That of the means of 2×2 pixels, with as many lags."""
    reach = len(correlation) // 2
    lags = np.arange(-reach, reach + 1)
    tent = np.maximum(0, 2 - np.abs(2 * lags[:, None] - lags)) / 4
    return np.einsum("ia,jb,abcd->ijcd", tent, tent, correlation, optimize=True)
