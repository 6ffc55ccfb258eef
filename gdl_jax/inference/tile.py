"""The compiled work on one tile. White noise and real noise take the same path."""

from functools import partial

import jax.numpy as jnp
from jax import Array

from gdl_jax.inference.plausible import limited
from gdl_jax.model.apply import on_code_grid
from gdl_jax.model.colour import colour_basis, correlation_along
from gdl_jax.model.parameters import Model
from gdl_jax.model.schedule.batch import Batch
from gdl_jax.model.schedule.unroll import Options, unroll
from gdl_jax.programs import Program

_OPTIONS = Options(one_core=True)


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
        residual = y - _by_opponent_channel(model, seen, correlation)
    if architecture.thresholds != "constant":
        equivariant = architecture.thresholds == "proportional"
        residual = limited(residual, y, sigma, correlation, inside, equivariant)
    return jnp.moveaxis(residual, 0, -1)


def _by_opponent_channel(model: Model, seen: Batch, correlation: Array) -> Array:
    """A gray model's (C, H, W) result for one colour picture, taken as C gray ones."""
    basis, einsum = colour_basis(len(seen.y)), partial(jnp.einsum, precision="highest")
    correlation = correlation_along(basis, correlation)[..., None, None]
    seen = seen._replace(y=einsum("oc,cnhw->nohw", basis, seen.y), correlation=correlation)
    return einsum("oc,nohw->chw", basis, unroll(model, seen, _OPTIONS).picture)
