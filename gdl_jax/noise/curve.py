"""How one channel's noise variance follows brightness: not at all, on a line, or on a smooth curve.

Picture detail adds to a block's power, mostly at lower frequencies. So the fit takes the blocks
whose spectra are flattest, and prefers the simplest law that they agree with.
"""

from typing import NamedTuple

import numpy as np

from gdl_jax.noise.periodogram import Power

SCATTER = 0.3  # of the log power of a block of noise
_KNOTS = 9
_ENOUGH_BLOCKS = 24
_LEAST_AGREEMENT, _EXACT = 0.55, 0.72
_MOST_TILT = 0.12  # gained for each e-fold of variance
_WHITE_TILT = 0.3
_LEAST_GAIN = 0.04  # of agreement, for a law to replace a simpler one


class Curve(NamedTuple):
    """The variance at rising levels of brightness. With one level, noise is signal-independent."""

    brightness: np.ndarray
    variance: np.ndarray

    def __call__(self, brightness: np.ndarray) -> np.ndarray:
        return np.interp(brightness, self.brightness, self.variance)

    def extended(self, low: float, high: float) -> "Curve":
        """Out to these levels: a rise goes on upwards, and downwards to 0. A fall levels off."""
        knots, variances = self
        if len(knots) == 1:
            return Curve(np.array([low, max(high, np.nextafter(low, np.inf))]), variances.repeat(2))
        below, above = np.maximum(np.diff(variances) / np.diff(knots), 0)[[0, -1]]
        # Few blocks lie at the end, so a steep last stretch must be borne out by the rest.
        half = len(knots) // 2
        below = min(below, 2 * max(0, variances[half] - variances[0]) / (knots[half] - knots[0]))
        if high > knots[-1]:
            variances = np.r_[variances, variances[-1] + above * (high - knots[-1])]
            knots = np.r_[knots, high]
        if below and low < (dark := knots[0] - variances[0] / below) < knots[0]:
            knots, variances = np.r_[dark, knots], np.r_[0, variances]
        if low < knots[0]:
            variances = np.r_[max(0, variances[0] - below * (knots[0] - low)), variances]
            knots = np.r_[low, knots]
        return Curve(knots, variances)


class Level(NamedTuple):
    """The fine power that most noise-like blocks of a channel share."""

    variance: float
    white: bool  # they are many, agree, and have flat spectra: it is white noise
    everywhere: bool  # nearly all blocks agree: it is noise of some spectrum


def log_tilt(power: Power) -> np.ndarray:
    """0 for white noise, and more for pictures and for correlated noise."""
    tiny = 1e-9 * power.middle + 1e-300
    return np.log((power.middle + tiny) / (power.fine + tiny))


def noise_like(power: Power) -> np.ndarray:
    """Which of one channel's blocks have a spectrum about as flat as the flattest."""
    tilt, varied = log_tilt(power), power.fine > 1e-9 * power.middle
    if not varied.any():
        return varied
    return varied & (tilt < max(0, np.quantile(tilt[varied], 0.15)) + 0.6)


def agreement(fine: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """From 0 to 1, for each block. Blocks of noise score about 0.75 against their variance."""
    return np.exp(-0.5 * (np.log((fine + 1e-300) / variance) / SCATTER) ** 2)


def plain_level(power: Power) -> Level:
    """For one channel's blocks, whose noise is signal-independent."""
    chosen = power.select(noise_like(power))
    if len(chosen.fine) < _ENOUGH_BLOCKS:
        return Level(0.0, white=False, everywhere=False)
    variance = np.exp(_mode(np.log(chosen.fine), np.ones(len(chosen.fine))))
    agreeing = agreement(chosen.fine, variance)
    white = agreeing.mean() > 0.6 and agreeing @ log_tilt(chosen) < _WHITE_TILT * agreeing.sum()
    return Level(float(variance), white, agreement(power.fine, variance).mean() > 0.6)


def is_credible(power: Power, variance: np.ndarray) -> bool:
    """Whether a law that gives one channel's blocks these variances is of noise, not texture."""
    chosen, agreeing = noise_like(power), agreement(power.fine, variance)
    tilt, rise = log_tilt(power)[chosen], np.log(variance[chosen])
    rise -= rise.mean()
    # More noise makes blocks whiter, and more texture makes them less so.
    if rise @ tilt > _MOST_TILT * (rise @ rise) + 1.5 * SCATTER * np.hypot.reduce(rise):
        return False
    # Noise that is not white looks like texture, but for being in every block.
    white = agreeing[chosen] @ tilt < _WHITE_TILT * agreeing[chosen].sum()
    return bool(white or agreeing.mean() > _LEAST_AGREEMENT)


def fit_curves(power: Power) -> list[Curve]:
    """One for each channel."""
    return [_fit_curve(power.select(channel)) for channel in range(len(power.fine))]


def _fit_curve(power: Power) -> Curve:
    chosen = power.select(noise_like(power))
    brightness, fine = chosen.brightness, chosen.fine
    if not len(fine):
        return Curve(np.zeros(1), np.full(1, power.middle.mean() or 1))
    weights = _balancing(brightness)
    best = Curve(np.zeros(1), np.exp(_mode(np.log(fine), weights))[None])
    if len(fine) < _ENOUGH_BLOCKS or not np.ptp(brightness):
        return best

    def score(curve: Curve) -> float:
        return agreement(fine, curve(brightness)) @ weights

    uneven = score(best) < _LEAST_AGREEMENT
    line = _fit_line(brightness, fine, weights)
    start = max(best, line, key=score)
    for curve in (line, _bend(start, brightness, fine, weights)):
        better = score(curve) > max(_LEAST_AGREEMENT, score(best) + _LEAST_GAIN)
        variance = curve(power.brightness)
        # Bright cells have structure too, but texture never follows brightness as closely as noise.
        exact = uneven and agreement(power.fine, variance).mean() > _EXACT
        if better and (exact or is_credible(power, variance)):
            best = curve
    return best


def _balancing(brightness: np.ndarray) -> np.ndarray:
    """Weights, summing to 1, that keep a wide background from outvoting what lies on it."""
    spread = np.sqrt((brightness - brightness.min()) / (np.ptp(brightness) or 1))
    bins = (spread * 11.999).astype(int)
    weights = (np.bincount(bins)[bins] + 8.0) ** -0.7
    return weights / weights.sum()


def _mode(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of log powers, as the log of the mean power near it."""
    tried = np.quantile(values, np.linspace(0.02, 0.8, 16))
    near = np.exp(-0.5 * ((values - tried[:, None]) / (1.5 * SCATTER)) ** 2) * weights
    near = near[near.sum(1).argmax()]
    return np.asarray(near @ values / near.sum() + SCATTER**2 / 4)


def _robust(fine: np.ndarray, variance: np.ndarray, width: float) -> np.ndarray:
    """Weights that fade for blocks more than `width` from the law, in the log."""
    return 1 / (1 + (np.log(fine / variance) / width) ** 4)


def _fit_line(brightness: np.ndarray, fine: np.ndarray, weights: np.ndarray) -> Curve:
    """Poisson-Gaussian noise, by reweighted least squares on relative errors."""
    low, span = brightness.min(), np.ptp(brightness)
    x, order = (brightness - low) / span, np.argsort(brightness)
    # Medians along the brightness start it off, so that no form is assumed of the outliers.
    groups = np.array_split(order, 12)
    variance = np.interp(x, *np.array([(np.median(x[g]), np.median(fine[g])) for g in groups]).T)
    floor = variance.min()
    for width in (4, 3, 2, 1.5, 1, 1, 1, 1):
        trust = weights * _robust(fine, variance, width) * (variance.min() / variance) ** 2
        trust /= trust.sum()
        offset = x - trust @ x
        slope = max(0, trust @ (offset * fine) / (trust @ offset**2 + 1e-300))
        # No block is quieter than one that holds a fraction of a photon.
        least = min(floor, max(0.02 * floor, (slope / span) ** 2 / 200))
        base = max(trust @ (fine - slope * x), least)
        variance = base + slope * x
    return Curve(low + span * np.array([0.0, 1]), base + slope * np.array([0.0, 1]))


def _bend(start: Curve, brightness: np.ndarray, fine: np.ndarray, weights: np.ndarray) -> Curve:
    """`start` times a smooth factor, for tone curves and clipping."""
    low, high = brightness.min(), brightness.max()
    ends = np.sqrt(start(np.array([low, high])))
    # Knots are evenly spaced in σ, and so closer where a line comes near 0.
    steps = np.linspace(0, 1, _KNOTS)
    knots = low + (high - low) * steps * (2 * ends[0] + steps * np.diff(ends)) / ends.sum()
    basis = np.stack([np.interp(brightness, knots, row) for row in np.eye(_KNOTS)], axis=1)
    slopes, bends = np.diff(np.eye(_KNOTS), axis=0), np.diff(np.eye(_KNOTS), 2, axis=0)
    stiffness = (1e-3 + 1 / len(fine)) * (bends.T @ bends + 0.1 * slopes.T @ slopes)
    factor, base = np.zeros(_KNOTS), start(brightness)
    for width in (3, 2, 1.5, 1, 1, 0.8, 0.8):
        variance = base * np.exp(basis @ factor)
        trusted = basis.T * weights * _robust(fine, variance, width)
        error = np.log(fine / variance) + SCATTER**2 / 2
        factor += np.linalg.solve(trusted @ basis + stiffness, trusted @ error - stiffness @ factor)
    return Curve(knots, start(knots) * np.exp(factor))
