"""The paper's shrinkage: the soft threshold."""

import jax
import jax.numpy as jnp
from jax import Array

from gdl_jax.model.network import Codes
from gdl_jax.model.shrinkage.base import Mix, Shrinkage


class Soft(Shrinkage):
    def shrink(
        self, mix: Mix, weights: dict[str, Array], u: Array, tau: Array, context: Array
    ) -> Codes:
        z = soft_threshold(u, tau)
        return Codes(z, z, context)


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
