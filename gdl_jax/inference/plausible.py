"""Limits on what a network removes, from how strong the noise can be. Pictures are (C, H, W).

A scale-equivariant model runs at any contrast, so where noise is faint, or absent as in a constant
area, its own small errors could be all that it removes.
"""

from collections.abc import Callable
from functools import partial

import jax.numpy as jnp
from jax import Array

from gdl_jax.model.colour import colour_basis, correlation_along
from gdl_jax.model.windows import local_mean

_WINDOW = 9
_CHANCE = 0.6  # about four standard deviations of white noise's power in a window
_TINY = 1e-30
_einsum = partial(jnp.einsum, precision="highest")


def limited(residual: Array, y: Array, sigma: Array, correlation: Array, inside: Array) -> Array:
    """The part of the residual that noise could account for."""
    nearby = partial(local_mean, inside=inside, size=_WINDOW)
    down, across = jnp.diff(y, axis=1, prepend=y[:, :1]), jnp.diff(y, axis=2, prepend=y[:, :, :1])
    variance, roughness = nearby(sigma**2), nearby((down**2 + across**2).mean(0))
    if len(y) > 1:
        residual -= lost_colour(residual, variance, roughness, correlation, nearby)
    return residual * plausible_share(nearby((residual**2).mean(0)), variance, roughness)


def plausible_share(removed: Array, variance: Array, roughness: Array) -> Array:
    """From 0 to 1, for a residual of local power `removed`."""
    return jnp.minimum(1, jnp.minimum(4 * variance, 100 * roughness) / (removed + _TINY))


def lost_colour(
    residual: Array, variance: Array, roughness: Array, correlation: Array, nearby: Callable
) -> Array:
    """Fine colour detail that was taken for faint noise, as it is rare in training sets."""
    hues, middle = colour_basis(len(residual))[1:], len(correlation) // 2
    lags = correlation_along(hues, correlation)
    # The power of correlated noise varies more, as a window holds fewer independent samples.
    chance = _CHANCE * jnp.linalg.matrix_norm(lags, keepdims=True)
    # Where the picture is flat there is no detail to lose, and a false alarm would show as a speck.
    chance *= 1 + (5 * variance / (roughness + variance + _TINY)) ** 2
    allowed = variance * (lags[:, middle, middle, None, None] + chance)
    removed = _einsum("oc,chw->ohw", hues, residual)
    share = jnp.minimum(1, allowed / (nearby(removed**2) + _TINY)) ** 2
    return _einsum("oc,ohw->chw", hues, (1 - share) * removed)
