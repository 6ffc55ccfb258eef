"""The polyphase form of pictures, and its unfolding (im2col) into the taps that a bank multiplies.

Pictures are (C, ..., H, W), with H and W multiples of the stride s. Their phases are their s²
subsampled copies, with the border that a P×P filter reaches into. Every tap is a contiguous slice
of a phase.
"""

import jax.numpy as jnp
from jax import Array, lax

from gdl_jax.model.schedule.matmul import mix
from gdl_jax.model.schedule.winograd import BLOCK, picture_mixes


def reach(size: int, stride: int) -> int:
    """The rows and columns that phases have beyond those of the codes."""
    return (size - 1) // stride


def pad_rows(maps: Array, extra: int) -> Array:
    """With `extra` rows of zeros below."""
    return jnp.pad(maps, [(0, 0)] * (maps.ndim - 2) + [(0, extra), (0, 0)])


def to_phases(pictures: Array, size: int, stride: int) -> Array:
    """(C, s, s, ..., H/s + reach, W/s + reach), with zeros for the border."""
    bordered = _border(pictures, size, stride, 1)
    *leading, height, width = bordered.shape
    split = bordered.reshape(*leading, height // stride, stride, width // stride, stride)
    return jnp.moveaxis(split, (-3, -1), (1, 2))


def from_phases(phases: Array, size: int) -> Array:
    """The pictures, without their border."""
    split = jnp.moveaxis(phases, (1, 2), (-3, -1))
    *leading, rows, stride, columns, _ = split.shape
    return _border(split.reshape(*leading, rows * stride, columns * stride), size, stride, -1)


def unfold(phases: Array, size: int) -> Array:
    """The taps, (C·P², ..., H/s, W/s). One axis at a time takes 2P slices and not P²."""
    columns = _unfold_axis(lax.collapse(phases, 0, 2), -1, size)
    taps = _unfold_axis(columns.reshape(*phases.shape[:2], *columns.shape[1:]), -2, size)
    return lax.collapse(taps, 0, 3)


def unfold_blocks(phases: Array, size: int) -> Array:
    """The taps of Winograd's products, (6, runs·C·P, ..., H/4s, W/s)."""
    channels, stride, _, *batch, rows, columns = phases.shape
    mixes = jnp.asarray(picture_mixes(size, stride), phases.dtype)
    padded = pad_rows(phases, -rows % BLOCK)
    # From one block to the next is a stride of 4s rows, with as many phases.
    split = padded.reshape(1, channels, stride, stride, *batch, -1, BLOCK, columns)
    block_phases = lax.collapse(jnp.moveaxis(split, (-2, 2), (1, 2)), 1, 3)
    under_block = _unfold_axis(block_phases, -2, mixes.shape[-1])[0]
    mixed = mix(lax.collapse(mixes, 0, 2), under_block, "float32")
    taps = _unfold_axis(lax.collapse(mixed, 0, 2), -1, size)
    return taps.reshape(len(mixes), -1, *taps.shape[2:])


def _border(pictures: Array, size: int, stride: int, sign: int) -> Array:
    before, after = size // 2, reach(size, stride) * stride - size // 2
    padding = [(0, 0, 0)] * (pictures.ndim - 2) + [(sign * before, sign * after, 0)] * 2
    return lax.pad(pictures, jnp.zeros((), pictures.dtype), padding)


def _unfold_axis(x: Array, axis: int, size: int) -> Array:
    """Replace the phases on axis 1 with the `size` taps that they give along `axis`."""
    phases, stride = jnp.unstack(x, axis=1), x.shape[1]
    count = x.shape[axis] - reach(size, stride)
    shifts = [
        lax.slice_in_dim(phases[tap % stride], tap // stride, tap // stride + count, axis=axis)
        for tap in range(size)
    ]
    return _stack(shifts)


def _stack(maps: list[Array]) -> Array:
    """On axis 1. XLA's CPU backend joins more than eight arrays slowly, so they go in groups."""
    channels, *rest = maps[0].shape
    groups = [jnp.stack(maps[first : first + 8], axis=1) for first in range(0, len(maps), 8)]
    # The reshape keeps the compiler from merging the groups back into one.
    joined = jnp.concatenate([lax.collapse(group, 1, 3) for group in groups], axis=1)
    return joined.reshape(channels, len(maps), *rest)
