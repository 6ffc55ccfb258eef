"""A function over the first axis of a batch, in the way that suits the device."""

from collections.abc import Callable
from typing import Any

import jax
from jax import Array, lax


def each(function: Callable[[Array], Any], batch: Array) -> Any:
    """All at once on an accelerator, and one at a time on a CPU.

    There a batched product is slower, and a batched `eigh` waits on XLA's threads, which hangs
    once each core is a device.
    """
    if jax.default_backend() == "cpu":
        return lax.map(function, batch)
    return jax.vmap(function)(batch)
