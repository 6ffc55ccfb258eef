"""A check of a blind result: was it noise that went, and has the noise gone?"""

from dataclasses import replace

import numpy as np

from gdl_jax.inference.frame import Scene
from gdl_jax.inference.grids import box_sum
from gdl_jax.noise.blocks import BLOCK, cut
from gdl_jax.noise.curve import plain_level
from gdl_jax.noise.model import NoiseModel
from gdl_jax.noise.periodogram import measure_power
from gdl_jax.noise.sample import Sample

_PATCH, _PATCHES = 64, 3  # a side, and how many along each axis
_MOST_IN_PEAKS = 0.35
_MOST_UNEVEN = 6
_MOST_LEFT = 0.6
_VISIBLE = 1e-3  # of the picture's contrast: removing less than this does no harm


def corrected(
    noise: NoiseModel,
    scene: Scene,
    residual: np.ndarray,
    excluded: np.ndarray | None,
    strength: float,
) -> NoiseModel | None:
    """A better model if the outcome shows this one to be wrong, or else None."""
    sample = Sample(scene.picture, excluded, most=128)
    blocks = sample.blocks
    if len(blocks.pixels) < 16:
        return None
    # Brightness alone, with each block in units of the σ that it was given.
    middles = tuple((blocks.corners + BLOCK // 2).T)
    sigma = (scene.sigma[middles] / strength + 1e-30)[:, None, None, None]
    given, removed = (
        x.sum(-1, keepdims=True) / x.shape[-1] ** 0.5 / sigma
        for x in (blocks.pixels, cut(residual, blocks.corners))
    )
    before = measure_power(given).select(0)
    level, energies = plain_level(before), removed.var((1, 2, 3))
    uneven = energies.mean() > _MOST_UNEVEN * np.median(energies)
    if energies.mean() > _VISIBLE**2 * given.var() and (
        uneven or _in_peaks(residual) > _MOST_IN_PEAKS
    ):
        # The quietest blocks bound white noise, whatever the picture holds.
        floor = level.variance if level.white else np.quantile(before.fine, 0.2)
        return replace(noise, sigma=noise.sigma * min(1, floor**0.5), correlation=None)
    if level.everywhere and strength >= 1:
        after = measure_power(given - removed).select(0)
        if np.median(after.fine) > _MOST_LEFT * level.variance:
            return replace(noise, sigma=noise.sigma * _shortfall(level.variance, scene))
    return None


def _shortfall(measured: float, scene: Scene) -> float:
    """The factor on σ that makes the model's fine power the measured one."""
    lags = scene.correlation.sum((2, 3)) / scene.correlation.shape[2]
    frequency = np.fft.fftfreq(len(lags))
    power = np.abs(np.fft.fft2(lags))[np.hypot(frequency[:, None], frequency) > 0.3]
    return max(1.0, float(measured / np.median(power)) ** 0.5)


def _in_peaks(residual: np.ndarray) -> float:
    """The share of its power that lies in sharp peaks. Noise has a smooth spectrum."""
    side = min(_PATCH, *residual.shape[:2])
    starts = [np.unique(np.linspace(0, n - side, _PATCHES, dtype=int)) for n in residual.shape[:2]]
    corners = np.stack(np.meshgrid(*starts), axis=-1).reshape(-1, 2)
    patches = np.moveaxis(cut(residual, corners, side).sum(-1), 0, -1)
    window = np.outer(*[np.hanning(side)] * 2)[..., None]
    spectra = np.fft.fft2((patches - patches.mean((0, 1))) * window, axes=(0, 1))
    power = np.abs(spectra) ** 2 + 1e-300
    around = box_sum(np.pad(np.log(power), [(4, 4), (4, 4), (0, 0)], "wrap"), 9)[4:-4, 4:-4] / 81
    return float(power[power > 20 * np.exp(around)].sum() / power.sum())
