"""Winograd's minimal filtering F(4, 3) down the rows: four outputs of three taps in six products.

A filter's rows are cut into runs of three that lie a stride apart. From each run g and the six
picture rows d under it, a block of four code rows gains

    OUTPUT · ((FILTER · g) ∘ (PICTURE · d))

The sums over runs, channels and columns are taken before OUTPUT, as six matrix products.
"""

from collections.abc import Callable
from functools import reduce

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

BLOCK, _RUN = 4, 3
_PRODUCTS = BLOCK + _RUN - 1
_POINTS = (0, 0.625, -0.625, 1.5, -1.5)  # and infinity; points near ±1 keep rounding small
_BREAK_EVEN = 25  # multiplications for each code that cost as much as applying OUTPUT


def _evaluation(terms: int) -> np.ndarray:
    """From a polynomial's coefficients to its values at the points."""
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


_OUTPUT, _FILTER = _evaluation(BLOCK).T, _evaluation(_RUN)
_PICTURE = np.linalg.inv(_evaluation(_PRODUCTS)).T


def pays(channels: int, size: int, stride: int, side: int) -> bool:
    """Whether such filters are faster by this method, on codes whose shorter side is `side`."""
    rows_saved = size - len(_run_starts(size, stride)) * _PRODUCTS / BLOCK
    return channels * size * rows_saved >= _BREAK_EVEN and side >= 4 * BLOCK


def filter_mixes(size: int, stride: int) -> np.ndarray:
    """FILTER for each run, as (6, runs, P) over the rows of a filter."""
    return _for_each_run(_FILTER, size, stride, size)


def picture_mixes(size: int, stride: int) -> np.ndarray:
    """PICTURE for each run, as (6, runs, P + 3s) over the picture rows under a block."""
    return _for_each_run(_PICTURE, size, stride, size + (BLOCK - 1) * stride)


def _run_starts(size: int, stride: int) -> list[int]:
    return [row for row in range(size) if row // stride % _RUN == 0]


def _for_each_run(transform: np.ndarray, size: int, stride: int, rows: int) -> np.ndarray:
    """Rows past the last count as zeros."""
    taken = np.add.outer(stride * np.arange(transform.shape[1]), _run_starts(size, stride))
    return np.tensordot(transform, taken[..., None] == np.arange(rows), 1)


def _to_blocks(products: Array) -> Array:
    """OUTPUT, from (6, ..., W) to (..., 4, W). Broadcasting lets it fuse with the threshold."""
    weights = _OUTPUT.T[..., None].astype(products.dtype)
    return reduce(jnp.add, map(jnp.multiply, jnp.unstack(products[..., None, :]), weights))


def _to_products(blocks: Array) -> Array:
    """OUTPUT's transpose. Stacking keeps it vectorised where a matrix product takes the result."""
    rows = jnp.unstack(blocks, axis=-2)

    def combined(weights: list[float]) -> Array:
        return reduce(jnp.add, (w * row for w, row in zip(weights, rows, strict=True) if w))

    return jnp.stack([combined(weights) for weights in _OUTPUT.T.tolist()])


def _with_adjoint(linear: Callable, adjoint: Callable) -> Callable[[Array], Array]:
    """Have the backward pass run `adjoint` as written. The one that JAX derives fuses badly."""
    function = jax.custom_jvp(linear)
    function.defjvps(lambda tangent, result, _: jax.linear_transpose(adjoint, result)(tangent)[0])
    return function


to_blocks = _with_adjoint(_to_blocks, _to_products)
to_products = _with_adjoint(_to_products, _to_blocks)
