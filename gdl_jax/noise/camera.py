"""The grain that a camera's own noise reduction hides from the learned estimator."""

import numpy as np

from gdl_jax.noise.curve import plain_level
from gdl_jax.noise.features import BAND_CENTRES, BAND_SHARES, BANDS, FINE, Features

_SOFT = (0.04, 0.07)  # the finest detail's power over that at half the frequency
_FLAT_AS_GRAIN = (0.12, 0.2)  # a middle band's power over that of the one below
_ALL_TEXTURE = (0.016, 0.022)  # σ over the contrast, at which even the quiet blocks are picture
_GRAIN_BESIDE_DETAIL, _MOST_GRAIN = 7, 0.015  # over that on flat areas; and σ over the contrast


def camera_grain(features: Features, contrast: float) -> np.ndarray | None:
    """The least noise in a soft colour picture, as (C, BANDS) variances.

    A camera's noise reduction leaves little grain on flat areas and much more beside detail, so
    that its pictures pass for clean. But a soft picture has no fine detail to mistake grain for.
    """
    energies = features.energies[..., :BANDS] * features.unit[:, None, None]
    if len(energies) == 1 or plain_level(features.power.select(0)).white:
        return None
    grain = np.quantile(energies, 0.2, axis=1)
    quiet, belief = _both_ways(grain[0]), softness(features)
    # Quiet blocks whose power falls faster than any grain's hold a blurred picture.
    belief *= np.interp(quiet[4, :4].mean() / quiet[3, :4].mean(), _FLAT_AS_GRAIN, (0, 1))
    # At the lowest frequencies even the quietest blocks hold shading.
    grain = np.minimum(grain, 2 * grain[:, FINE, None])
    level = np.sqrt(np.mean(grain @ BAND_SHARES)) / (contrast + 1e-150) + 1e-150
    belief *= np.interp(level, _ALL_TEXTURE, (1, 0))
    grain *= min(_GRAIN_BESIDE_DETAIL, (_MOST_GRAIN / level) ** 2)
    return grain * belief if belief else None


def softness(features: Features) -> float:
    """From 0 for a picture with fine detail, to 1 for one with none."""
    bands = _both_ways(features.energies[0, :, :BANDS].mean(0))
    return float(np.interp(bands[5, :5].mean() / bands[3, :4].mean(), _SOFT, (1, 0)))


def _both_ways(bands: np.ndarray) -> np.ndarray:
    """As a symmetric square, with no regard to direction."""
    square = bands.reshape(len(BAND_CENTRES), -1).astype(float)
    return square + square.T + 1e-300
