"""Strided analysis and its exact adjoint, synthesis, as matrix products.

With one or three image channels a convolution is too thin for a convolution library. So pictures
are unfolded into their taps, and a bank is one matrix product. With `winograd` it is six smaller
ones, and the rows of the codes must come in fours. With `half_turns` it is two, and the filters
must be a turned model's.

Layout: pictures are (C, ..., H, W) with H and W multiples of the stride s, filters are
(M, C, P, P), and codes are (M, ..., H/s, W/s).
"""

from functools import partial
from typing import Literal

import jax
import jax.numpy as jnp
from jax import Array, lax

from gdl_jax.model.schedule.half_turns import codes_to_taps, taps_to_codes
from gdl_jax.model.schedule.matmul import mix
from gdl_jax.model.schedule.polyphase import from_phases, reach, to_phases, unfold, unfold_blocks
from gdl_jax.model.schedule.winograd import BLOCK, filter_mixes, to_blocks, to_products

Method = Literal["plain", "winograd", "half_turns"]


def analyse(filters: Array, pictures: Array, stride: int) -> Array:
    """Aᵀx: correlate with each filter and keep every `stride`-th sample."""
    return analyse_phases(filters, to_phases(pictures, filters.shape[-1], stride))


def synthesise(filters: Array, codes: Array, stride: int) -> Array:
    """Az: the pictures that the codes describe."""
    return from_phases(synthesise_phases(filters, codes, stride), filters.shape[-1])


def analyse_phases(
    filters: Array, phases: Array, precision: str = "float32", method: Method = "plain"
) -> Array:
    size, stride = filters.shape[-1], phases.shape[1]
    if method == "plain":
        return mix(lax.collapse(filters, 1), unfold(phases, size), precision)
    if method == "half_turns":
        return taps_to_codes(filters, unfold(phases, size), precision)
    products = mix(_block_weights(filters, stride), unfold_blocks(phases, size), precision)
    return lax.collapse(to_blocks(products), -3, -1)


def synthesise_phases(
    filters: Array, codes: Array, stride: int, precision: str = "float32", method: Method = "plain"
) -> Array:
    (_, channels, _, size), (subbands, *batch, rows, columns) = filters.shape, codes.shape
    if method == "winograd":
        products = to_products(codes.reshape(subbands, *batch, -1, BLOCK, columns))
        taps = mix(_block_weights(filters, stride).mT, products, precision)
    elif method == "half_turns":
        taps = codes_to_taps(filters, codes, precision)
    else:
        taps = mix(lax.collapse(filters, 1).T, codes, precision)
    border = reach(size, stride)
    shape = (channels, stride, stride, *batch, rows + border, columns + border)
    fold = jax.linear_transpose(
        partial(unfold_blocks if method == "winograd" else unfold, size=size),
        jax.ShapeDtypeStruct(shape, taps.dtype),
    )
    return fold(taps)[0]


def _block_weights(filters: Array, stride: int) -> Array:
    """The weights of Winograd's products, (6, M, runs·C·P)."""
    mixes = jnp.asarray(filter_mixes(filters.shape[-1], stride), filters.dtype)
    mixed = mix(lax.collapse(mixes, 0, 2), filters.transpose(2, 1, 3, 0), "float32")
    # The barrier keeps their gradient in this order, which is the faster.
    return lax.optimization_barrier(mixed.reshape(len(mixes), -1, len(filters)).mT)
