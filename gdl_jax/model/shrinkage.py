"""Thresholds, and the shrinkage that makes codes sparse. Codes are (M, N, H/s, W/s)."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.ad_checkpoint import checkpoint_name

from gdl_jax.model.matmul import mix

SAVED = "saved for the backward pass"
_TINY = 1e-15


@jax.custom_jvp
def soft_threshold(u: Array, tau: Array) -> Array:
    """sign(u) · max(0, |u| − τ)."""
    return u - jnp.clip(u, -tau, tau)


@soft_threshold.defjvp
def _soft_threshold_jvp(
    primals: tuple[Array, Array], tangents: tuple[Array, Array]
) -> tuple[Array, Array]:
    (u, tau), (du, dtau) = primals, tangents
    # Negating dτ, and not the product, spares the backward pass a negation of every code.
    return soft_threshold(u, tau), jnp.where(jnp.abs(u) > tau, du + jnp.sign(u) * -dtau, 0)


def gated_threshold(
    u: Array, context: Array, tau: Array, gate: Array, precision: str
) -> tuple[Array, Array]:
    """u · max(0, 1 − τ / W|u|): group shrinkage, and the soft threshold when W = I.

    The R maps of context count as further magnitudes, and W's last R rows give the new ones.
    """
    pooled = checkpoint_name(mix(gate, jnp.concatenate([jnp.abs(u), context]), precision), SAVED)
    strength, context = jnp.split(pooled, [len(u)])
    return u * jax.nn.relu(strength - tau) / (strength + _TINY), jax.nn.relu(context)


def noise_seen(filters: Array, correlation: Array) -> Array:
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

    ratio = (jax.nn.relu(lax.map(passed, taps)) + 1e-12) / ((flat**2).sum(1) + 1e-12)
    return jnp.sqrt(ratio).T.reshape(*filters.shape[:2], -1)
