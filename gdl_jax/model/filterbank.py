"""Strided analysis and its exact adjoint, synthesis, as matrix products.

With one or three image channels a convolution is too thin for a convolution library. So pictures
are unfolded into their C·P² shifted, subsampled planes, the taps, and a bank is one matrix product.

Layout: pictures are (C, ..., H, W) with H and W multiples of the stride s, filters are
(M, C, P, P), and codes are (M, ..., H/s, W/s).
"""

import jax
import jax.numpy as jnp
from jax import Array, lax

from gdl_jax.model.matmul import mix


def _unfold_axis(x: Array, axis: int, size: int, stride: int) -> Array:
    """Stack on a new axis 1 the `size` shifts of zero-padded x along `axis`, each subsampled."""
    count = x.shape[axis] // stride
    reach = (size - 1) // stride
    padding = [(0, 0, 0)] * x.ndim
    padding[axis] = (size // 2, reach * stride - size // 2, 0)
    x = lax.pad(x, jnp.zeros((), x.dtype), padding)
    # Splitting into phases first makes every shift a contiguous slice, here and in the transpose.
    x = x.reshape(*x.shape[:axis], count + reach, stride, *x.shape[axis + 1 :])
    phases = jnp.unstack(x, axis=axis + 1)
    shifts = [
        lax.slice_in_dim(phases[tap % stride], tap // stride, tap // stride + count, axis=axis)
        for tap in range(size)
    ]
    return _stack(shifts)


def _stack(planes: list[Array]) -> Array:
    """On axis 1. XLA's CPU backend joins more than eight arrays slowly, so they go in groups."""
    channels, *rest = planes[0].shape
    groups = [jnp.stack(planes[first : first + 8], axis=1) for first in range(0, len(planes), 8)]
    # The reshape keeps the compiler from merging the groups back into one.
    joined = jnp.concatenate([lax.collapse(group, 1, 3) for group in groups], axis=1)
    return joined.reshape(channels, len(planes), *rest)


def unfold(pictures: Array, size: int, stride: int) -> Array:
    """The taps, (C·P², ..., H/s, W/s). One axis at a time takes 2P slices and not P²."""
    columns = _unfold_axis(pictures, pictures.ndim - 1, size, stride)
    taps = _unfold_axis(columns, columns.ndim - 2, size, stride)
    return lax.collapse(taps, 0, 3)


def analyse(filters: Array, pictures: Array, stride: int, precision: str = "float32") -> Array:
    """Aᵀx: correlate with each filter and keep every `stride`-th sample."""
    return mix(lax.collapse(filters, 1), unfold(pictures, filters.shape[-1], stride), precision)


def synthesise(filters: Array, codes: Array, stride: int, precision: str = "float32") -> Array:
    """Az: the pictures that the codes describe."""
    taps = mix(lax.collapse(filters, 1).T, codes, precision)
    *batch, rows, columns = codes.shape[1:]
    shape = (filters.shape[1], *batch, rows * stride, columns * stride)
    fold = jax.linear_transpose(
        lambda pictures: unfold(pictures, filters.shape[-1], stride),
        jax.ShapeDtypeStruct(shape, taps.dtype),
    )
    return fold(taps)[0]
