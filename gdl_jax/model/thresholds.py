"""How correlated noise scales each subband's threshold."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gdl_jax.model.schedule.each import each


def noise_gain(filters: Array, correlation: Array) -> Array:
    """The σ that each filter passes from unit noise, relative to what white noise gives it.

    That is √(Σ|Â|²·PSD / Σ|Â|²), computed as √(aᵀΣa / aᵀa) with Σ the covariance of the taps.

    Args:
        filters: (K, M, C, P, P).
        correlation: (N, R, R, C, C) covariance by lag, centred; lags past it count as 0.

    Returns:
        (K, M, N).
    """
    size = filters.shape[-1]
    extra = size - 1 - correlation.shape[1] // 2
    sides = [(0, 0, 0), (extra, extra, 0), (extra, extra, 0), (0, 0, 0), (0, 0, 0)]
    correlation = lax.pad(correlation, jnp.zeros((), correlation.dtype), sides)
    channel, row, column = np.indices(filters.shape[2:]).reshape(3, -1, 1)
    taps = correlation[:, row - row.T + size - 1, column - column.T + size - 1, channel, channel.T]
    flat = filters.reshape(-1, len(channel))

    def passed(covariance: Array) -> Array:
        return (jnp.matmul(flat, covariance, precision="highest") * flat).sum(1)

    ratio = (jax.nn.relu(each(passed, taps)) + 1e-12) / ((flat**2).sum(1) + 1e-12)
    return jnp.sqrt(ratio).T.reshape(*filters.shape[:2], -1)
