"""Estimate from a picture how its noise varies with frequency, colour and brightness."""

from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import jax
import numpy as np

from gdl_jax.model.colour import colour_basis
from gdl_jax.noise import blocks, estimator
from gdl_jax.noise.model import NoiseModel
from gdl_jax.noise.spectrum import correlation_of
from gdl_jax.noise.white import sigma_mad

REACH = 12  # the longest lag of an estimated correlation
_BLOCK_COUNTS = (128, 1024)  # the two compiled sizes
_GRID = 32
_network = jax.jit(jax.vmap(estimator.predict, (None, 0)))


@cache
def _weights() -> dict[str, jax.Array]:
    with np.load(Path(__file__).with_name("estimator.npz")) as archive:
        return jax.device_put(dict(archive))


def estimate_noise(picture: np.ndarray) -> NoiseModel:
    """The noise in an (H, W, 1) or (H, W, 3) picture of any type, in its own units."""
    if min(picture.shape[:2]) < blocks.BLOCK:
        # Too small to tell noise from detail, unless it is a long strip.
        long = picture.shape[0] * picture.shape[1] >= blocks.BLOCK**2
        return NoiseModel(sigma_mad(picture.astype(np.float64)) if long else 0.0)
    picked = blocks.pick_blocks(picture, _BLOCK_COUNTS[-1])
    if not len(picked):
        return NoiseModel(0.0)
    described = blocks.describe(picked)
    variances, gains, odds = _predict(described)
    if len(variances) == 3:
        # Cameras smooth colour noise away, and the grain that remains then passes for texture.
        alone = _predict(described._replace(spectra=described.spectra[:1], unit=described.unit[:1]))
        if (alone.variance[0] - 2 * variances[0]) @ blocks.BAND_SHARES > 0:
            variances[:1], gains[:1], odds[:1] = alone
    totals = variances @ blocks.BAND_SHARES
    # The brightness axis decides for all, since one gain serves every colour.
    white, even = (odds[:, 0] > 0).all(), odds[0, 1] > 0
    correlation = brightness = gain = None
    if not white or totals.max() > 1.3 * totals.min():
        correlation = _correlation(variances / totals.mean())
    if not even:
        brightness, gain = _gain_curve(described, gains[0])
    return NoiseModel(float(np.sqrt(totals.mean())), correlation, brightness, gain)


def _predict(described: blocks.Blocks) -> Any:
    """A Prediction of NumPy arrays with a row for each channel, in the picture's units."""
    picked = len(described.context)
    count = min(size for size in _BLOCK_COUNTS if size >= picked)
    features = estimator.inputs(described)[:, np.arange(count) % picked]
    found = jax.tree.map(np.array, _network(_weights(), features))
    return found._replace(variance=found.variance * described.unit[:, None])


def _correlation(variances: np.ndarray) -> np.ndarray:
    """From (C, BANDS) variances on the opponent axes, interpolated over frequency in the log."""
    centres = [(low + high - 1) / 2 for low, high in pairwise(blocks.BAND_EDGES)]
    indices = np.abs(np.fft.fftfreq(_GRID)) * 2 * blocks.BLOCK
    spread = np.stack([np.interp(indices, centres, row) for row in np.eye(len(centres))], axis=1)
    log_bands = np.log(variances + 1e-12).reshape(-1, len(centres), len(centres))
    basis = colour_basis(len(variances))
    power = np.einsum("oyx,oc,od->yxcd", np.exp(spread @ log_bands @ spread.T), basis, basis)
    return correlation_of(power, REACH).astype(np.float32)


def _gain_curve(described: blocks.Blocks, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Small bright spots exceed every block's mean, so shot noise's rise is carried on past it."""
    spread = described.brightest - described.darkest
    levels = described.darkest + spread * np.append(np.linspace(0, 1, blocks.KNOTS), 3)
    rise = max(0.0, variance[-1] - variance[0]) if variance[-1] == variance.max() else 0.0
    return levels, np.sqrt(np.append(variance, variance[-1] + 2 * rise))
