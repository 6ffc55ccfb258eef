"""Means over a square window, on the last two axes."""

from functools import reduce

import jax.numpy as jnp
from jax import Array, lax


def local_mean(planes: Array, inside: Array, size: int) -> Array:
    """The mean of the samples within an odd size × size window at which `inside` is 1."""
    return _window_sum(planes * inside, size) * (1 / jnp.maximum(_window_sum(inside, size), 1))


def _window_sum(planes: Array, size: int) -> Array:
    for axis in (-1, -2):
        padding = [(0, 0)] * planes.ndim
        padding[axis] = (size // 2, size // 2)
        padded, length = jnp.pad(planes, padding), planes.shape[axis]
        shifts = (lax.slice_in_dim(padded, i, i + length, axis=axis) for i in range(size))
        planes = reduce(jnp.add, shifts)
    return planes
