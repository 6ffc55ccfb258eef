"""The compiled work on one tile. White noise and real noise take the same path."""

from functools import partial

import jax.numpy as jnp
from jax import Array

from gdl_jax.model.apply import on_code_grid
from gdl_jax.model.colour import colour_basis
from gdl_jax.model.parameters import Model
from gdl_jax.model.schedule.batch import Batch
from gdl_jax.model.schedule.unroll import Options, unroll
from gdl_jax.model.windows import local_mean
from gdl_jax.programs import Program

_OPTIONS = Options(one_core=True)
_WINDOW = 9
_CHANCE = 0.6  # about four standard deviations of white noise's power in a window
_einsum = partial(jnp.einsum, precision="highest")


# The other cores have tiles of their own.
@partial(Program, xla_cpu_multi_thread_eigen=False)
def tile_residual(
    model: Model, tile: Array, sigma: Array, correlation: Array, extent: Array, transposed: Array
) -> Array:
    """What the network removes from a centred (H, W, C) tile with an (H, W) map of σ.

    Only its first `extent` rows and columns hold picture. Keeping codes and residuals at 0 beyond
    them gives exactly the result for a picture of that size, without compiling for the size.
    """
    architecture, y = model.architecture, jnp.moveaxis(tile, -1, 0)
    rows, columns = jnp.indices(y.shape[1:], sparse=True)
    inside = ((rows < extent[0]) & (columns < extent[1])).astype(y.dtype)
    seen = Batch(
        y[:, None],
        on_code_grid(sigma[None], architecture.stride),
        correlation[None],
        mask=inside[None, None],
        support=inside[:: architecture.stride, :: architecture.stride],
        transposed=transposed,
    )
    if len(y) == architecture.channels:
        residual = y - unroll(model, seen, _OPTIONS).picture[:, 0]
    else:
        residual = y - _by_opponent_channel(model, seen)
    if architecture.thresholds == "proportional":
        if len(y) > 1:
            residual -= lost_colour(residual, sigma, correlation, inside)
        residual *= plausible_share(residual, y, sigma, inside)
    return jnp.moveaxis(residual, 0, -1)


def _by_opponent_channel(model: Model, seen: Batch) -> Array:
    """A gray model's (C, H, W) result for one colour picture, taken as C gray ones."""
    basis = colour_basis(len(seen.y))
    correlation = _einsum("nijcd,oc,od->oij", seen.correlation, basis, basis)[..., None, None]
    seen = seen._replace(y=_einsum("oc,cnhw->nohw", basis, seen.y), correlation=correlation)
    return _einsum("oc,nohw->chw", basis, unroll(model, seen, _OPTIONS).picture)


def lost_colour(residual: Array, sigma: Array, correlation: Array, inside: Array) -> Array:
    """The part of a residual's hue that is stronger than the noise's can be, and so is picture.

    Fine colour detail is rare in training sets, so a model may take it for faint noise.
    """
    hues = colour_basis(len(residual))[1:]
    lags = _einsum("ijcd,oc,od->oij", correlation, hues, hues)
    power = lags[:, len(correlation) // 2, len(correlation) // 2, None, None]
    # Correlated noise has fewer independent samples in a window, so its power varies more.
    allowed = power + _CHANCE * jnp.linalg.matrix_norm(lags, keepdims=True)
    removed = _einsum("oc,chw->ohw", hues, residual)
    noise, found = (local_mean(plane**2, inside, _WINDOW) for plane in (sigma, removed))
    share = jnp.minimum(1, allowed * noise / (found + 1e-30)) ** 2
    return _einsum("oc,ohw->chw", hues, (1 - share) * removed)


def plausible_share(residual: Array, y: Array, sigma: Array, inside: Array) -> Array:
    """How much of the residual noise could account for, from 0 to 1.

    A scale-equivariant model runs at any contrast, so where noise is tiny, or absent as in a
    constant area, its own small errors could be all that it removes.
    """
    down, across = jnp.diff(y, axis=1, prepend=y[:, :1]), jnp.diff(y, axis=2, prepend=y[:, :, :1])
    variance, roughness, removed = (
        local_mean(plane, inside, _WINDOW)
        for plane in (sigma**2, (down**2 + across**2).mean(0), (residual**2).mean(0))
    )
    return jnp.minimum(1, jnp.minimum(4 * variance, 100 * roughness) / (removed + 1e-30))
