"""Many random numbers from one key. A call of `jax.random` for each would be slow to compile."""

from itertools import count

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import ndtri

_MOST_NUMBERS = 128


class Dice:
    """Each call gives a new, independent draw."""

    def __init__(self, key: Array) -> None:
        self._key, self._fields = key, count(1)
        numbers = jax.random.uniform(jax.random.fold_in(key, 0), (_MOST_NUMBERS,), minval=1e-6)
        self._numbers = iter(jnp.unstack(numbers))

    def uniform(self, low: float = 0, high: float = 1) -> Array:
        return low + (high - low) * next(self._numbers)

    def log_uniform(self, low: float, high: float) -> Array:
        return low * (high / low) ** self.uniform()

    def chance(self, probability: Array | float) -> Array:
        return self.uniform() < probability

    def normal(self) -> Array:
        return ndtri(self.uniform())

    def uniform_field(self, *shape: int) -> Array:
        return jax.random.uniform(jax.random.fold_in(self._key, next(self._fields)), shape)

    def normal_field(self, *shape: int) -> Array:
        return jax.random.normal(jax.random.fold_in(self._key, next(self._fields)), shape)
