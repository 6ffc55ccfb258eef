"""Estimate a picture's noise: how it follows brightness and place, and then its power spectrum."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import jax
import numpy as np

from gdl_jax.model.colour import colour_basis
from gdl_jax.noise import estimator, jpeg
from gdl_jax.noise.blocks import BLOCK
from gdl_jax.noise.camera import camera_grain, softness
from gdl_jax.noise.curve import Curve, fit_curves, noise_like, plain_level
from gdl_jax.noise.features import BAND_CENTRES, BAND_RADII, BAND_SHARES, BANDS, Features, describe
from gdl_jax.noise.model import NoiseModel
from gdl_jax.noise.place import Law, with_place
from gdl_jax.noise.sample import Pooled, Sample
from gdl_jax.noise.spectrum import correlation_of
from gdl_jax.noise.stabilise import stabilise_blocks
from gdl_jax.programs import Program

REACH = 12  # the longest lag of an estimated correlation
_BLOCK_COUNTS = (128, 512)  # the network's two compiled sizes
_MAP_BLOCKS = 8192
_GRID = 32
COARSE_DOUBT = 0.35  # the most that is taken off the lowest frequencies
_JPEG_IF_SHARP = 0.45  # the share that counts, since what was rounded is then detail, not grain


@Program
def _network(weights: estimator.Weights, inputs: jax.Array) -> tuple[jax.Array, ...]:
    return tuple(jax.vmap(estimator.predict, (None, 0))(weights, inputs))


@cache
def _weights() -> dict[str, jax.Array]:
    with np.load(Path(__file__).with_name("estimator.npz")) as archive:
        return jax.device_put(dict(archive))


def estimate(sample: Sample | Pooled) -> NoiseModel:
    """The noise in a gray or RGB picture, which must have some blocks."""
    blocks, power = sample.blocks, sample.power
    law = with_place(Law(fit_curves(power)), blocks, power)
    if law.by_place is not None:
        dense = replace(sample, most=_MAP_BLOCKS)
        on_grid = dense.blocks.cells[:, 0] >= 0
        blocks, power = dense.blocks.only(on_grid), dense.power.select(np.s_[:, on_grid])
        law = with_place(Law(law.curves), blocks, power)
    # The blocks on the grid come first, and are a fair sample.
    fair = max(1, np.sum(blocks.cells[:, 0] >= 0))
    typical = Law(law.curves).variances(blocks, power)[:, :fair].mean()
    count, even = len(blocks.pixels), all(len(curve.brightness) == 1 for curve in law.curves)
    blocks = blocks.only(np.random.default_rng(0).permutation(count)[: _BLOCK_COUNTS[-1]])
    stabilised = blocks.less_picture(stabilise_blocks(blocks.pixels, law.curves))
    means = stabilised.mean((1, 2), keepdims=True)
    by_place = law.place_factors(blocks)[:, None, None, None] ** 0.5
    features = describe(means + (stabilised - means) / by_place)
    variances, white = _spectrum(features)
    if (grain := camera_grain(features, float(np.ptp(means)))) is not None:
        white &= bool(variances[0] @ BAND_SHARES > grain[0] @ BAND_SHARES)
        variances = np.maximum(variances, grain)
    if quantisation := jpeg.find_quantisation(sample.blocks):
        share = max(_JPEG_IF_SHARP, softness(features)) / (1 if even else typical)
        variances, white = variances + share * quantisation.noise(len(variances)), False
    totals = variances @ BAND_SHARES
    correlation = None
    if not white or totals.max() > 1.3 * totals.min():
        correlation = _correlation(variances / totals.mean())
    pattern = None if law.by_place is None else np.sqrt(law.by_place)
    if even:
        return NoiseModel(float(np.sqrt(totals.mean())), correlation, pattern=pattern)
    levels, by_level = _on_shared_levels(law.curves)
    gain = np.sqrt(by_level / typical).squeeze()
    return NoiseModel(float(np.sqrt(totals.mean() * typical)), correlation, levels, gain, pattern)


def _spectrum(features: Features) -> tuple[np.ndarray, bool]:
    """(C, BANDS) variances on the opponent axes, and whether they are white.

    The network answers, within bounds that plain measurements set.
    """
    picked = len(features.context)
    count = min(size for size in _BLOCK_COUNTS if size >= picked)
    inputs = estimator.inputs(features)[:, np.arange(count) % picked]
    found = estimator.Prediction(*jax.device_get(_network(_weights(), inputs)))
    # Noise is in every block, so it cannot be far above what most of them hold.
    energies = features.energies[..., :BANDS]
    most = np.minimum(1.5 * energies.mean(1), 10 * np.median(energies, axis=1))
    variances = np.minimum(found.variance, most) * features.unit[:, None]
    white = found.white > 0
    variances[~white] = _with_doubt(variances[~white])
    for channel, bands in enumerate(variances):
        level = plain_level(power := features.power.select(channel))
        if level.white:
            # Blocks of white noise show all of it, at every frequency.
            shown = np.median(energies[channel, noise_like(power)], axis=0) * features.unit[channel]
            np.minimum(bands, 2 * shown, out=bands)
            np.maximum(bands, 0.8 * level.variance, out=bands)
        if level.white and white[channel]:
            np.minimum(bands, 1.1 * level.variance, out=bands)
    return variances + 1e-12 * features.unit.max(), bool(white.all())


def _with_doubt(variances: np.ndarray) -> np.ndarray:
    """With less of a steep rise at low frequencies, where picture most easily passes for noise."""
    middle = variances[:, (BAND_RADII > 4) & (BAND_RADII < 6)].mean(1, keepdims=True)
    doubted = variances * (1 - COARSE_DOUBT / (1 + (BAND_RADII / 4) ** 4))
    return np.maximum(doubted, np.minimum(variances, 1.25 * middle))


def _correlation(variances: np.ndarray) -> np.ndarray:
    """From (C, BANDS) variances on the opponent axes, interpolated over frequency in the log."""
    sides = len(BAND_CENTRES)
    indices = np.abs(np.fft.fftfreq(_GRID)) * 2 * BLOCK
    spread = np.stack([np.interp(indices, BAND_CENTRES, row) for row in np.eye(sides)], axis=1)
    log_bands = np.log(variances + 1e-12).reshape(-1, sides, sides)
    basis = colour_basis(len(variances))
    power = np.einsum("oyx,oc,od->yxcd", np.exp(spread @ log_bands @ spread.T), basis, basis)
    return correlation_of(power, REACH).astype(np.float32)


def _on_shared_levels(curves: list[Curve]) -> tuple[np.ndarray, np.ndarray]:
    """Every channel's knots, and the (K, C) variances there."""
    levels = np.unique(np.concatenate([c.brightness for c in curves if len(c.brightness) > 1]))
    return levels, np.stack([curve.extended(*levels[[0, -1]])(levels) for curve in curves], axis=1)
