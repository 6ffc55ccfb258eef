"""A layer a band of code rows at a time, so that what passes between its steps stays in cache.

Rows are the last axis but one of every array here.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

# (weights, maps, pictures, codes) → new codes and a picture. Pictures are polyphase.
Step = Callable[[Any, Any, tuple[Array, ...], Any], tuple[Any, Array]]


def in_bands(step: Step, bands: int, rows: Array | int) -> Step:
    """`step` on horizontal strips. It must be row-local on the code grid.

    A row of codes may read, and add to, only the picture rows under its filters. A map has the
    codes' rows, or one row for all. Bands past the first `rows` rows are blank, and are skipped.
    Derivatives go whole, which is faster for them.
    """
    if bands == 1:
        return step
    banded = jax.custom_jvp(partial(_band_by_band, step, bands))
    banded.defjvp(lambda primals, tangents: jax.jvp(step, primals[1:], tangents[1:]))
    return partial(banded, rows)


def _band_by_band(
    step: Step, bands: int, used: Array, weights: Any, maps: Any, pictures: tuple, codes: Any
) -> tuple[Any, Array]:
    rows = jax.tree.leaves(codes)[0].shape[-2]
    height = rows // bands
    under_rows = height + pictures[0].shape[-2] - rows

    def one_band(number: Array, state: tuple) -> tuple:
        top, (codes, finished, under, total) = number * height, state
        # Storing a band one step late orders the reads and writes, so XLA copies no whole arrays.
        codes = _paste(codes, finished, jnp.maximum(top - height, 0))
        finished, made = step(weights, _cut(maps, top, height), under, _cut(codes, top, height))
        total = _paste(total, _cut(total, top, under_rows) + made, top)
        # Carried to the next band, the pictures are plain arrays there, and unfold faster.
        return codes, finished, _cut(pictures, top + height, under_rows), total

    first = _cut(codes, 0, height), _cut(pictures, 0, under_rows)
    start = codes, *first, jnp.zeros_like(pictures[0])
    last = (used - 1) // height
    codes, finished, _, total = lax.fori_loop(0, last + 1, one_band, start)
    return _paste(codes, finished, last * height), total


def _cut[Tree](tree: Tree, top: Array | int, height: int) -> Tree:
    cut = partial(lax.dynamic_slice_in_dim, axis=-2, allow_negative_indices=False)
    return jax.tree.map(lambda rows: rows if rows.shape[-2] == 1 else cut(rows, top, height), tree)


def _paste[Tree](tree: Tree, band: Tree, top: Array | int) -> Tree:
    paste = partial(lax.dynamic_update_slice_in_dim, axis=-2, allow_negative_indices=False)
    return jax.tree.map(lambda rows, part: paste(rows, part, top), tree, band)
