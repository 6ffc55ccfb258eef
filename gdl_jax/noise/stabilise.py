"""Variance stabilisation: the map z = ∫dx/σ(x), after which noise has σ = 1 at every brightness.

For Poisson-Gaussian noise it is the generalised Anscombe transform.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gdl_jax.noise.curve import Curve

_ANSCOMBE = 3 / 8  # photons, added so that the map stays finite where the variance is 0
_STEP = 1.08  # the most that the variance grows between two entries of the table


class Stabiliser(NamedTuple):
    """A table with a row for each of some rising levels."""

    levels: np.ndarray
    stabilised: np.ndarray
    sigma: np.ndarray
    unbiased: np.ndarray  # the mean of noisy pixels whose mean z is that
    spread: np.ndarray  # the variance of z, which falls below 1 with under two photons

    def forward(self, x: np.ndarray) -> np.ndarray:
        return np.interp(x, self.levels, self.stabilised)

    def sigma_at(self, x: np.ndarray) -> np.ndarray:
        return np.interp(x, self.levels, self.sigma)

    def inverse(self, z: np.ndarray) -> np.ndarray:
        """For denoised values, which are means of z and so not the z of the mean."""
        return np.interp(z, self.stabilised, self.unbiased)


def make_stabiliser(curve: Curve, low: float, high: float) -> Stabiliser:
    """For pixels from `low` to `high`."""
    knots, variances = curve.extended(low, high)
    slopes = np.diff(variances) / np.diff(knots)
    pieces = []
    for k, slope in enumerate(slopes):
        first, last = variances[k : k + 2] + _ANSCOMBE * slope**2 + 1e-12 * variances.max()
        count = int(abs(np.log(last / first)) / np.log(_STEP)) + 1
        shares = np.zeros(1)
        if count > 1:
            shares = (np.geomspace(first, last, count, endpoint=False) - first) / (last - first)
        pieces.append(knots[k] + shares * (knots[k + 1] - knots[k]))
    levels = np.unique(np.concatenate([*pieces, knots[-1:]]))
    variance = np.interp(levels, knots, variances)
    # Where the variance is 0, the slope beside it still says how large a photon is.
    gain = np.interp(levels, (knots[1:] + knots[:-1]) / 2, slopes)
    first_rise = np.argmax(variances[1:] > 0)
    gain = np.where(levels <= max(curve.brightness[0], knots[first_rise]), slopes[first_rise], gain)
    sigma = np.sqrt(variance + _ANSCOMBE * gain**2 + 1e-12 * variances.max())
    stabilised = np.cumsum(np.r_[0, 2 * np.diff(levels) / (sigma[1:] + sigma[:-1])])
    photon = gain**2 + 1e-12 * variances.max()
    # The inverse's curvature, gain / 2, turns the spread of z at the true level into a bias.
    unbiased = levels
    for _ in range(4):
        spread = -np.expm1(-1.26 * np.maximum(variance + gain * (unbiased - levels), 0) / photon)
        unbiased = levels + gain / 4 * spread
    return Stabiliser(levels, stabilised, sigma, unbiased, -np.expm1(-1.26 * variance / photon))


def stabilise_blocks(blocks: np.ndarray, curves: Sequence[Curve]) -> Callable:
    """A function that gives the noise in these (N, 16, 16, C) blocks the same variance in all."""
    if all(len(curve.brightness) == 1 for curve in curves):
        return np.asarray
    tables, factors = [], []
    for channel, curve in zip(np.moveaxis(blocks, -1, 0), curves, strict=True):
        tables.append(table := make_stabiliser(curve, channel.min(), channel.max()))
        spread = np.interp(channel.mean((1, 2), keepdims=True), table.levels, table.spread)
        factors.append(np.maximum(spread, 1 / channel[0].size) ** -0.5)

    def stabilised(pixels: np.ndarray) -> np.ndarray:
        channels = []
        for c, (table, factor) in enumerate(zip(tables, factors, strict=True)):
            z = table.forward(pixels[..., c])
            mean = z.mean((1, 2), keepdims=True)
            channels.append(mean + factor * (z - mean))
        return np.stack(channels, axis=-1)

    return stabilised
