"""Rotation equivariance: weights shared by the four quarter turns of each filter.

Noise and pictures look much the same when rotated, so one stored subband can stand for four.
Subband 4i + t is stored subband i rotated t times anticlockwise.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gdl_jax.model.gabor import GaborParams

Banks = GaborParams | Array | np.ndarray
TURNS = 4


def rotated_banks(banks: Banks) -> Banks:
    """(K, M/4, C) filters, as Gabor parameters or as arrays, written out as (K, M, C)."""
    turns = [banks]
    while len(turns) < TURNS:
        turns.append(_quarter_turn(turns[-1]))
    return jax.tree.map(_interleaved, *turns)


def rotated_thresholds(tau: Array) -> Array:
    """(K, M/4) written out as (K, M)."""
    return jnp.repeat(tau, TURNS, axis=1)


def rotated_matrix(matrix: Array) -> Array:
    """(K, M/4, M) written out as (K, M, M): a rotated subband draws on those rotated as far."""
    by_turn = matrix.reshape(*matrix.shape[:2], -1, TURNS)
    return _interleaved(*(jnp.roll(by_turn, t, axis=3).reshape(matrix.shape) for t in range(TURNS)))


def _quarter_turn(banks: Banks) -> Banks:
    if not isinstance(banks, GaborParams):
        return jnp.rot90(banks, axes=(-2, -1))
    omega = jnp.stack([-banks.omega[..., 1], banks.omega[..., 0]], axis=-1)
    return banks._replace(a=banks.a[..., ::-1], omega=omega)


def _interleaved(*turns: Array) -> Array:
    return lax.collapse(jnp.stack(turns, axis=2), 1, 3)
