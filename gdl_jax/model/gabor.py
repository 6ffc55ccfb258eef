"""Mixture-of-Gabor filters from their parameters.

One atom, on a grid x = (row, column) in pixels from the filter's centre:

    g(x) = α · exp(−‖a ∘ x‖²) · cos(ω·x + ψ)
"""

from numbers import Integral
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from gdl_jax.errors import GdlError

Leaf = Any  # a JAX or NumPy array, or whatever else a pytree function puts in its place


class GaborParams(NamedTuple):
    """The S atoms of each filter in a batch of any shape. Pairs are (row, column).

    Attributes:
        alpha: (..., S) amplitude.
        a: (..., S, 2) envelope precision in 1/pixel: 1 / (√2 · standard deviation).
        omega: (..., S, 2) frequency in radians per pixel.
        psi: (..., S) phase in radians.
    """

    alpha: Leaf
    a: Leaf
    omega: Leaf
    psi: Leaf


def check_size(size: int) -> None:
    if not isinstance(size, Integral):
        raise GdlError(f"filters are square, so the size is one whole number, not {size!r}")
    if size < 1 or size % 2 == 0:
        raise GdlError(f"the filter size must be odd and positive, not {size}")


def _atoms_last(params: GaborParams) -> tuple[tuple[int, ...], list[Array]]:
    """The batch shape, and α, ψ, a and ω by row and by column as six arrays of (S, filters)."""
    alpha, a, omega, psi = (jnp.asarray(leaf) for leaf in params)
    if a.shape[-1:] != (2,) or omega.shape[-1:] != (2,) or alpha.ndim == 0:
        raise GdlError(
            "alpha must be (..., S) and a and omega (..., S, 2), "
            f"not {alpha.shape}, {a.shape} and {omega.shape}"
        )
    dtype = jnp.result_type(alpha, a, omega, psi, float)
    leaves = jnp.broadcast_arrays(
        alpha, psi, *jnp.unstack(a, axis=-1), *jnp.unstack(omega, axis=-1)
    )
    *batch, order = leaves[0].shape
    return tuple(batch), [leaf.astype(dtype).reshape(-1, order).T for leaf in leaves]


def gabor_bank(params: GaborParams, size: int) -> Array:
    """Sample each filter, the sum of its S atoms, on a size × size grid.

    Pure and differentiable. The leaves of `params` broadcast against each other.

    Args:
        params: atoms with any batch shape `...` and float dtype.
        size: the odd side length, in pixels.

    Returns:
        (..., size, size) filters in the dtype of the parameters.

    >>> atom = GaborParams(jnp.ones(1), jnp.full((1, 2), 0.4), jnp.ones((1, 2)), jnp.zeros(1))
    >>> gabor_bank(atom, 7).shape
    (7, 7)
    """
    check_size(size)
    return _sampled(GaborParams(*map(jnp.asarray, params)), size)


@jax.jit(static_argnums=1, inline=True)
def _sampled(params: GaborParams, size: int) -> Array:
    batch, (alpha, psi, a_row, a_column, omega_row, omega_column) = _atoms_last(params)
    x = jnp.arange(-(size // 2), size // 2 + 1, dtype=alpha.dtype)[:, None, None]
    # cos(p + q) = cos p cos q − sin p sin q, so an atom is two outer products of 1-D factors.
    rows, row_phase = alpha * jnp.exp(-((a_row * x) ** 2)), omega_row * x + psi
    columns, column_phase = jnp.exp(-((a_column * x) ** 2)), omega_column * x
    left = jnp.concatenate([rows * jnp.cos(row_phase), -rows * jnp.sin(row_phase)], axis=1)
    right = jnp.concatenate([columns * jnp.cos(column_phase), columns * jnp.sin(column_phase)], 1)
    filters = jnp.einsum("rkn,ckn->nrc", left, right, precision="highest")
    return filters.reshape(*batch, size, size)


def frequency_response(params: GaborParams, frequencies: ArrayLike) -> Array:
    """∫ g(x) · exp(−i w·x) dx in closed form: for each atom, two conjugate Gaussians at ±ω.

    This is the filter before sampling and truncation. `gabor_bank` approaches it when the grid
    holds the envelope and the Gaussians lie within ±π.

    Args:
        params: atoms with any batch shape `...`.
        frequencies: (*grid, 2) pairs w of (row, column), in radians per pixel.

    Returns:
        (..., *grid) complex gains.
    """
    batch, leaves = _atoms_last(params)
    alpha, psi, a_row, a_column, omega_row, omega_column = (leaf[..., None] for leaf in leaves)
    grid = jnp.asarray(frequencies)
    rows, columns = grid.reshape(-1, 2).T

    def lobe(sign: int) -> Array:
        distance = ((rows - sign * omega_row) / a_row) ** 2
        distance += ((columns - sign * omega_column) / a_column) ** 2
        return jnp.exp(sign * 1j * psi - distance / 4)

    gains = alpha * jnp.pi / (2 * jnp.abs(a_row * a_column)) * (lobe(1) + lobe(-1))
    return gains.sum(0).reshape(*batch, *grid.shape[:-1])
