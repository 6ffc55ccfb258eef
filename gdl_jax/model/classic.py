"""Single Gabor atoms from the usual descriptions of them. Arguments broadcast into a batch.

θ turns the wave from along the columns (0) to along the rows (π/2).
"""

import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from gdl_jax.errors import GdlError
from gdl_jax.model.gabor import GaborParams


def _atoms(*numbers: ArrayLike) -> GaborParams:
    """From amplitude, radians per pixel, θ, the widths along and across the wave, and phase."""
    alpha, radians, theta, along, across, psi = np.broadcast_arrays(*map(np.asarray, numbers))
    if not (np.all(along > 0) and np.all(across > 0)):
        raise GdlError("an envelope's standard deviations must be positive")
    sine, cosine = np.sin(theta), np.cos(theta)
    if not np.all(np.isclose(along, across) | (np.abs(sine * cosine) < 1e-6)):
        raise GdlError(
            "an envelope here is axis-aligned, so it must be round unless θ is a multiple of 90°"
        )
    upright = (np.abs(sine) > np.abs(cosine))[..., None]
    widths = np.where(upright, np.stack([along, across], -1), np.stack([across, along], -1))
    omega = radians[..., None] * np.stack([sine, cosine], -1)
    leaves = (
        alpha[..., None],
        0.5**0.5 / widths[..., None, :],
        omega[..., None, :],
        psi[..., None],
    )
    return GaborParams(*(jnp.asarray(leaf, float) for leaf in leaves))


def from_skimage(
    frequency: ArrayLike,
    theta: ArrayLike = 0.0,
    bandwidth: ArrayLike = 1.0,
    sigma_x: ArrayLike | None = None,
    sigma_y: ArrayLike | None = None,
    offset: ArrayLike = 0.0,
) -> GaborParams:
    """The real part of `skimage.filters.gabor_kernel`; `offset − π/2` gives the imaginary part."""
    if (sigma_x is None or sigma_y is None) and not np.all(
        (np.asarray(bandwidth) > 0) & (np.asarray(frequency) != 0)
    ):
        raise GdlError(
            "an envelope's width needs a positive bandwidth and a frequency that is not 0"
        )
    cycles, ratio = np.asarray(frequency), 2.0 ** np.asarray(bandwidth)
    along, across = (
        np.sqrt(np.log(2) / 2) / np.pi * (ratio + 1) / (ratio - 1) / cycles
        if width is None
        else np.asarray(width)
        for width in (sigma_x, sigma_y)
    )
    return _atoms(
        1 / (2 * np.pi * along * across), 2 * np.pi * cycles, theta, along, across, offset
    )


def from_opencv(
    sigma: ArrayLike,
    theta: ArrayLike,
    lambd: ArrayLike,
    gamma: ArrayLike,
    psi: ArrayLike = np.pi / 2,
) -> GaborParams:
    """`cv2.getGaborKernel`, which stores its kernel flipped and so negates ψ."""
    radians, across = 2 * np.pi / np.asarray(lambd), np.asarray(sigma) / np.asarray(gamma)
    return _atoms(1.0, radians, theta, sigma, across, -np.asarray(psi))


def classic_bank(scales: int = 4, orientations: int = 6, highest: float = 0.25) -> GaborParams:
    """Quadrature pairs an octave wide and apart, with batch shape (scales, orientations, 2).

    The first scale is at `highest` cycles per pixel. The last axis is cosine, then sine.
    """
    cycles = highest / 2.0 ** np.arange(scales)
    theta = np.pi * np.arange(orientations) / orientations
    return from_skimage(cycles[:, None, None], theta[:, None], offset=np.array([0, -np.pi / 2]))
