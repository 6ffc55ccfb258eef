"""From a noise spectrum to the correlation that the network's thresholds take."""

from typing import Any

import numpy as np


def correlation_of(power: Any, reach: int) -> Any:
    """The (2·reach + 1, 2·reach + 1, C, C) covariance by lag of an (H, W, C, C) cross-spectrum.

    Takes and gives NumPy or JAX arrays. Entry
    [reach + i, reach + j, c, d] is the mean of n[y + i, x + j, c] · n[y, x, d].
    """
    lags = np.arange(-reach, reach + 1)
    covariance = power.__array_namespace__().fft.ifftn(power, axes=(0, 1)).real
    return covariance[lags % power.shape[0]][:, lags % power.shape[1]]


def measured_correlation(noise: Any, reach: int) -> Any:
    """That of an (H, W, C) sample of noise, taken as periodic."""
    spectrum = noise.__array_namespace__().fft.fftn(noise, axes=(0, 1), norm="ortho")
    return correlation_of(spectrum[..., :, None] * spectrum[..., None, :].conj(), reach)
