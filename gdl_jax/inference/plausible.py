"""Limits on what a network removes, from how strong the noise can be.

Pictures are (C, H, W) on the opponent axes, and `lags` is the noise's correlation along each.
Where noise is faint, or absent as in a constant area, the network's own small errors could be all
that it removes.
"""

from collections.abc import Callable
from functools import partial

import jax.numpy as jnp
from jax import Array

from gdl_jax.model.windows import local_mean

_WINDOW = 9
_CHANCE = 0.6  # about four standard deviations of white noise's power in a window
_MOST_DETAIL = 300  # roughness over variance, past which a network's error rivals its gain
_TINY = 1e-30


def limited(
    residual: Array, y: Array, sigma: Array, lags: Array, inside: Array, equivariant: bool
) -> Array:
    """The part of the residual that noise could account for.

    A scale-equivariant model runs at any contrast, and so has two more limits.
    """
    nearby = partial(local_mean, inside=inside, size=_WINDOW)
    middle = lags.shape[1] // 2
    down, across = jnp.diff(y, axis=1, prepend=y[:, :1]), jnp.diff(y, axis=2, prepend=y[:, :, :1])
    variance, detail = nearby(sigma**2), nearby(down**2 + across**2)
    roughness = detail.mean(0)
    if equivariant and len(y) > 1:
        lost = lost_colour(residual[1:], variance, roughness, lags[1:], nearby)
        residual = jnp.concatenate([residual[:1], residual[1:] - lost])
    if equivariant:
        # The mean power of several axes strays less from the variance than that of one.
        allowed = variance * (1 + 3 / len(y) ** 0.5)
        residual *= plausible_share(nearby((residual**2).mean(0)), allowed, roughness)
    return residual * share_under_detail(variance * lags[:, middle, middle, None, None], detail)


def share_under_detail(variance: Array, detail: Array) -> Array:
    """From 0 to 1. Strong detail leaves little noise to find, and the errors grow with it."""
    return jnp.minimum(1, _MOST_DETAIL * variance / (detail + _TINY))


def plausible_share(removed: Array, allowed: Array, roughness: Array) -> Array:
    """From 0 to 1, for a residual of local power `removed`."""
    return jnp.minimum(1, jnp.minimum(allowed, 100 * roughness) / (removed + _TINY))


def lost_colour(
    removed: Array, variance: Array, roughness: Array, lags: Array, nearby: Callable
) -> Array:
    """Fine detail on the hue axes that was taken for faint noise, being rare in training sets."""
    middle = lags.shape[1] // 2
    # The power of correlated noise varies more, as a window holds fewer independent samples.
    chance = _CHANCE * jnp.linalg.matrix_norm(lags, keepdims=True)
    # Where the picture is flat there is no detail to lose, and a false alarm would show as a speck.
    chance *= 1 + (5 * variance / (roughness + variance + _TINY)) ** 2
    allowed = variance * (lags[:, middle, middle, None, None] + chance)
    share = jnp.minimum(1, allowed / (nearby(removed**2) + _TINY)) ** 2
    return (1 - share) * removed
