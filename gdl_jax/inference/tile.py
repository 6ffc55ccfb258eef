"""The compiled work on one tile. White noise and real noise take the same path."""

from functools import partial

import jax.numpy as jnp
import numpy as np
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
    axes = colour_basis(len(y))
    opponent, lags = _mixed(axes, y), correlation_along(axes, correlation)
    if len(y) == architecture.channels:
        residual = _mixed(axes, y - unroll(model, seen, _OPTIONS).picture[:, 0])
    else:  # a gray model takes each axis as a picture
        seen = seen._replace(y=opponent[None], correlation=lags[..., None, None])
        residual = opponent - unroll(model, seen, _OPTIONS).picture[0]
    if architecture.thresholds != "constant":
        equivariant = architecture.thresholds == "proportional"
        residual = limited(residual, opponent, sigma, lags, inside, equivariant)
    return jnp.moveaxis(_mixed(axes.T, residual), 0, -1)


def _mixed(matrix: np.ndarray, planes: Array) -> Array:
    return (matrix[..., None, None] * planes).sum(1)
