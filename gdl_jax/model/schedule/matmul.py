"""The network's one matrix product, with its precision and operand layout chosen on purpose."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax


def _dot(left: Array, right: Array, precision: str) -> Array:
    if precision == "bfloat16":
        left16, right16 = left.astype(jnp.bfloat16), right.astype(jnp.bfloat16)
        return jnp.matmul(left16, right16, preferred_element_type=right.dtype)
    return jnp.matmul(left, right, precision=precision)


@partial(jax.custom_jvp, nondiff_argnums=(2,))
def _matmul(weights: Array, maps: Array, precision: str) -> Array:
    # XLA's CPU kernel for a transposed left operand is half as fast; the barrier has it copied.
    return _dot(lax.optimization_barrier(weights), maps, precision)


@_matmul.defjvp
def _matmul_jvp(
    precision: str, primals: tuple[Array, Array], tangents: tuple[Array, Array]
) -> tuple[Array, Array]:
    (weights, maps), (d_weights, d_maps) = primals, tangents
    # Transposed here so that the backward pass, which transposes it again, reads it by rows.
    by_columns = lax.optimization_barrier(weights.mT).mT
    tangent = _dot(d_weights, maps, precision) + _dot(by_columns, d_maps, precision)
    return _matmul(weights, maps, precision), tangent


def mix(weights: Array, maps: Array, precision: str) -> Array:
    """Mix maps (N, ...) into (M, ...) with weights (M, N), or each of a stack of them."""
    grid = weights.ndim - 1
    mixed = _matmul(weights, lax.collapse(maps, grid), precision)
    return mixed.reshape(*weights.shape[:-1], *maps.shape[grid:])
