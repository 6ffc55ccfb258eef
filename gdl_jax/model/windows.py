"""Means over a square window, on the last two axes."""

from functools import reduce

import jax.numpy as jnp
from jax import Array, lax


def local_mean(maps: Array, inside: Array, size: int) -> Array:
    """The mean of the samples within an odd size × size window at which `inside` is 1."""
    return _window_sum(maps * inside, size) * (1 / jnp.maximum(_window_sum(inside, size), 1))


def _window_sum(maps: Array, size: int) -> Array:
    for axis in (-1, -2):
        padding = [(0, 0)] * maps.ndim
        padding[axis] = (size // 2, size // 2)
        padded, length = jnp.pad(maps, padding), maps.shape[axis]
        shifts = (lax.slice_in_dim(padded, i, i + length, axis=axis) for i in range(size))
        maps = reduce(jnp.add, shifts)
    return maps
