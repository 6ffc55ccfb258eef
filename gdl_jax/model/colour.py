"""Colour: the opponent axes and the Bayer pattern."""

import numpy as np
from jax import Array

_OPPONENT = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])


def colour_basis(channels: int) -> np.ndarray:
    """Orthonormal rows in which pictures and camera noise are nearly uncorrelated: gray first."""
    return (_OPPONENT if channels == 3 else np.eye(channels)).astype(np.float32)


def correlation_along[A: (Array, np.ndarray)](axes: np.ndarray, correlation: A) -> A:
    """Noise's (L, L, C, C) correlation as (N, L, L), on each of N colour axes by itself."""
    return (correlation * np.einsum("nc,nd->ncd", axes, axes)[:, None, None]).sum((3, 4))


def bayer_mask(height: int, width: int) -> np.ndarray:
    """The (H, W, 3) mask of an RGGB sensor."""
    sampled = np.add.outer(np.arange(height) % 2, np.arange(width) % 2)
    return np.eye(3, dtype=np.float32)[sampled]
