"""SOAP (Vyas et al., arXiv 2409.11321): Adam along the principal axes of a matrix's gradients.

Subbands overlap, so their gradients are correlated, and one rate per weight leaves many
directions barely moving. Optax has no such optimiser.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

from gdl_jax.model.schedule.each import each

_MOMENTUM = 0.9
_STEPS_PER_AXES = 40
_EPSILON = 1e-14
_LONGEST_STEP = 2.5  # Adam's own steps stay under this


class Moments(NamedTuple):
    """Of a stack of matrices, (K, rows, columns). Pairs are for rows and for columns."""

    mean: Array
    square: Array  # along the axes
    covariances: tuple[Array, Array]
    axes: tuple[Array, Array]


def scale_by_soap(beta2: float) -> optax.GradientTransformation:
    """For a dict of stacks of matrices."""

    def init(stacks: Any) -> Any:
        return jnp.int32(0), {name: _initial_moments(stack) for name, stack in stacks.items()}

    def update(gradients: Any, state: Any, params: Any = None) -> Any:
        count, directions, moments = state[0] + 1, {}, {}
        for name, gradient in gradients.items():
            directions[name], moments[name] = _advance(state[1][name], gradient, count, beta2)
        return directions, (count, moments)

    return optax.GradientTransformation(init, update)  # type: ignore[arg-type]


def _initial_moments(stack: Array) -> Moments:
    rows, columns = (jnp.tile(jnp.eye(side), (len(stack), 1, 1)) for side in stack.shape[1:])
    zeros = jnp.zeros_like(stack)
    return Moments(zeros, zeros, (0 * rows, 0 * columns), (rows, columns))


@jax.default_matmul_precision("highest")
def _advance(old: Moments, gradient: Array, count: Array, beta2: float) -> tuple[Array, Moments]:
    rows, columns = old.axes
    mean = optax.tree.update_moment(gradient, old.mean, _MOMENTUM, 1)
    square = optax.tree.update_moment(rows.mT @ gradient @ columns, old.square, beta2, 2)
    along_axes = optax.tree.bias_correction(rows.mT @ mean @ columns, _MOMENTUM, count)
    along_axes /= jnp.sqrt(optax.tree.bias_correction(square, beta2, count)) + _EPSILON
    # A new axis inherits an old one's `square`, which may be next to nothing.
    along_axes = along_axes.clip(-_LONGEST_STEP, _LONGEST_STEP)
    products = gradient @ gradient.mT, gradient.mT @ gradient
    covariances = optax.tree.update_moment(products, old.covariances, beta2, 1)
    axes = lax.cond(
        count % _STEPS_PER_AXES == 3,
        lambda: jax.tree.map(_principal_axes, covariances),
        lambda: old.axes,
    )
    return rows @ along_axes @ columns.mT, Moments(mean, square, covariances, axes)


def _principal_axes(covariances: Array) -> Array:
    """In order of variance, so that each new axis inherits the `square` of one like it."""
    size = jnp.linalg.trace(covariances)[:, None, None]
    return each(jnp.linalg.eigh, covariances / (size + 1e-36)).eigenvectors
