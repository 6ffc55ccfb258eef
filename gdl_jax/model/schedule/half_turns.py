"""A turned model's matrix products, in half the multiplications.

A half turn swaps the subbands in pairs and reverses a filter's taps, and leaves the weights as they
were. So the sums of pairs depend only on sums, and their differences only on differences. A product
is then two, each a quarter of its size. Splitting by quarter turns too saves little more.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gdl_jax.model.schedule.matmul import mix


def mix_subbands(matrix: Array, maps: Array, precision: str) -> Array:
    """As `mix`, for a matrix from `rotated_matrix`."""
    weights = _pair_subbands(_first_of_pairs(matrix)).mT
    return _unpair_subbands(mix(weights, _pair_subbands(maps), precision))


def taps_to_codes(filters: Array, taps: Array, precision: str) -> Array:
    """Analysis by (M, C, P, P) filters, of (C·P², ...) taps."""
    _, channels, size, _ = filters.shape
    weights = _pair_taps(_first_of_pairs(lax.collapse(filters, 1)), channels).mT
    # The middle tap is its own partner, and so would count twice.
    shares = np.tile([1] * (size**2 // 2) + [0.5], channels).astype(filters.dtype)
    return _unpair_subbands(mix(weights * shares, _pair_taps(taps, channels), precision))


def codes_to_taps(filters: Array, codes: Array, precision: str) -> Array:
    """Synthesis: the adjoint of `taps_to_codes`."""
    channels = filters.shape[1]
    weights = _pair_taps(_first_of_pairs(lax.collapse(filters, 1)), channels)
    paired = mix(weights, _pair_subbands(codes), precision)
    sums, differences = paired.reshape(2, channels, -1, *codes.shape[1:])
    halves = sums + differences, (sums - differences)[:, :-1][:, ::-1]
    return lax.collapse(jnp.concatenate(halves, axis=1), 0, 2)


def _first_of_pairs(matrix: Array) -> Array:
    """The rows that decide the rest, as columns, and halved as `_unpair_subbands` doubles."""
    return lax.collapse(matrix.reshape(-1, 2, 2, matrix.shape[1])[:, 0], 0, 2).T / 2


def _sum_and_difference(first: Array, second: Array, axis: int = 0) -> Array:
    """On a new axis. As a product with signs, XLA fuses it with the steps around it."""
    signs = np.array([1, -1], first.dtype).reshape(2, *[1] * (first.ndim - axis))
    return jnp.expand_dims(first, axis) + signs * jnp.expand_dims(second, axis)


def _pair_subbands(maps: Array) -> Array:
    """(M, ...) as (2, M/2, ...)."""
    turns = maps.reshape(-1, 2, 2, *maps.shape[1:])
    return lax.collapse(_sum_and_difference(turns[:, 0], turns[:, 1]), 1, 3)


def _unpair_subbands(paired: Array) -> Array:
    sums, differences = paired.reshape(2, -1, 2, *paired.shape[2:])
    return lax.collapse(_sum_and_difference(sums, differences, axis=1), 0, 3)


def _pair_taps(taps: Array, channels: int) -> Array:
    """(C·P², ...) as (2, C·⌈P²/2⌉, ...)."""
    taps = taps.reshape(channels, -1, *taps.shape[1:])
    middle = taps.shape[1] // 2
    return lax.collapse(_sum_and_difference(taps[:, : middle + 1], taps[:, middle:][:, ::-1]), 1, 3)
