"""A layer's work a band of code rows at a time, so that what passes between steps stays in cache.

Rows are the last axis but one of every array here.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from gdl_jax.model.architecture import Tree

Update = Callable[[Any, Any, Any, Array], tuple[Any, Array]]


def in_bands(update: Update, bands: int) -> Update:
    """`update(weights, planes, maps, phases)`, which gives new planes and phases, band by band.

    It must treat the rows of its planes apart, each reading and adding to the phases under it.
    A map has the planes' rows, or one row for all. Derivatives go whole, which is faster for them.
    """
    if bands == 1:
        return update
    banded = jax.custom_jvp(partial(_band_by_band, update, bands))
    banded.defjvp(partial(jax.jvp, update))
    return banded


def _band_by_band(
    update: Update, bands: int, weights: Any, planes: Any, maps: Any, phases: Array
) -> tuple[Any, Array]:
    rows = jax.tree.leaves(planes)[0].shape[-2]
    height = rows // bands
    under_rows = height + phases.shape[-2] - rows

    def step(state: tuple, top: Array) -> tuple[tuple, None]:
        planes, finished, under, total = state
        # Storing a band one step late orders the reads and writes, so XLA copies no whole planes.
        planes = _paste(planes, finished, jnp.maximum(top - height, 0))
        finished, made = update(weights, *_cut((planes, maps), top, height), under)
        total = _paste(total, _cut(total, top, under_rows) + made, top)
        # Carried to the next step, the phases are a plain array there, and unfold faster.
        return (planes, finished, _cut(phases, top + height, under_rows), total), None

    start = planes, _cut(planes, 0, height), _cut(phases, 0, under_rows), jnp.zeros_like(phases)
    (planes, finished, _, total), _ = lax.scan(step, start, height * jnp.arange(bands))
    return _paste(planes, finished, rows - height), total


def _cut(tree: Tree, top: Array | int, height: int) -> Tree:
    cut = partial(lax.dynamic_slice_in_dim, axis=-2, allow_negative_indices=False)
    return jax.tree.map(lambda rows: rows if rows.shape[-2] == 1 else cut(rows, top, height), tree)


def _paste(tree: Tree, band: Tree, top: Array | int) -> Tree:
    paste = partial(lax.dynamic_update_slice_in_dim, axis=-2, allow_negative_indices=False)
    return jax.tree.map(lambda rows, part: paste(rows, part, top), tree, band)
