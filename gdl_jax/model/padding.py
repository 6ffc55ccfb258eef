"""Reflecting pictures out to a multiple of the stride, and cropping them back."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array


def margin(length: int, stride: int) -> int:
    """The padding before the first pixel: half of it, rounded down."""
    return ((length + stride - 1) // stride * stride - length) // 2


def reflected_indices(length: int, stride: int) -> Any:
    """For each pixel along a padded axis, the one that it shows. The length may be symbolic."""
    xp: Any = jnp if jax.export.is_symbolic_dim(length) else np
    period = xp.maximum(2 * length - 2, 1)
    phase = (xp.arange((length + stride - 1) // stride * stride) - margin(length, stride)) % period
    return xp.minimum(phase, period - phase)


def pad_to_stride(pictures: Array, stride: int) -> Array:
    """Of (..., H, W, C) pictures."""
    for axis in (-3, -2):
        indices = reflected_indices(pictures.shape[axis], stride)
        if indices.shape[0] != pictures.shape[axis]:
            pictures = jnp.take(pictures, indices, axis, mode="clip")
    return pictures


def crop_from_stride(pictures: Array, height: int, width: int, stride: int) -> Array:
    """Undo `pad_to_stride`."""
    for axis, length in ((-3, height), (-2, width)):
        if pictures.shape[axis] != length:
            kept = jnp.arange(length) + margin(length, stride)
            pictures = jnp.take(pictures, kept, axis, mode="clip")
    return pictures
