"""Whether pictures suit the way that a run would learn from them."""

from dataclasses import replace

import numpy as np

from gdl_jax.data.pool import Pool
from gdl_jax.errors import GdlError, option
from gdl_jax.images import middle
from gdl_jax.inference.denoise import denoise, estimate_noise
from gdl_jax.inference.frame import Frame, Levels
from gdl_jax.inference.grids import cell_sums
from gdl_jax.inference.usable import find_usable

_CELL = 8
_LEAST_CONTRAST = 1 / 8  # of the σ that is added
_MOST_CORRELATION = 0.1
_MOST_UNEVENNESS = 2  # texture can pass for a map of the noise up to this
_REFINED_SIDE = 256
# Beyond chance. Stabilised counts lean a little to the left, and spikes to the right.
_SKEW, _MOST_KURTOSIS = (-0.35, 0.12), 0.45


def stabilised(name: str, plane: np.ndarray) -> tuple[np.ndarray, float]:
    """The plane as `denoise` shows it to the network, and its σ. For SURE, which needs it white."""
    noise = estimate_noise(plane, axes="YXS")
    if not noise.channels and noise.unevenness < _MOST_UNEVENNESS:
        uniform = replace(noise, pattern=None)
        frame = Frame(Levels.of(find_usable(plane), plane.shape[2]), uniform, 1)
        scene, lags = frame.scene(plane, (slice(None),) * 2), frame.correlation()
        white = np.zeros_like(lags)
        white[len(lags) // 2, len(lags) // 2] = np.eye(plane.shape[2])
        if np.abs(lags - white).max() < _MOST_CORRELATION or not noise.sigma:
            return scene.picture + plane.mean(), _refined(name, scene.picture, frame.sigma)
    raise GdlError(
        f"loss=sure would learn to keep or invent noise from {name}, whose noise is not white and "
        f"alike everywhere ({noise}); leave it out, give clean partners as "
        f"{option('config.data.clean')}, or, if it is white, its σ as {option('config.data.sigma')}"
    )


def _refined(name: str, picture: np.ndarray, sigma: float) -> float:
    """σ from a denoiser's residual and degrees of freedom.

    The error on a soft picture is a few hundredths of σ², so SURE needs σ closer than that.
    """
    if not sigma:
        return sigma
    picture = middle(picture, _REFINED_SIDE)
    step = 0.1 * sigma * np.random.default_rng(0).standard_normal(picture.shape, np.float32)
    residual, moved = (y - denoise(y, sigma, axes="YXS") for y in (picture, picture + step))
    _check_gaussian(name, residual / (residual.std() + 1e-30))
    freedom = np.mean(step * (moved - residual)) / np.mean(step**2)
    return float(np.sqrt(np.mean(residual**2) / freedom)) if freedom > 0.8 else sigma


def _check_gaussian(name: str, noise: np.ndarray) -> None:
    """Otherwise the network learns to tell the noise from SURE's Gaussian probe, and keeps it."""
    skew, kurtosis, chance = np.mean(noise**3), np.mean(noise**4) - 3, 7 / noise.size**0.5
    leaning = not _SKEW[0] - chance < skew < _SKEW[1] + chance
    if leaning or abs(kurtosis) > _MOST_KURTOSIS + 2 * chance:
        raise GdlError(
            f"loss=sure would learn to keep the noise of {name}, which is not Gaussian once "
            f"stabilised, as with few photons or uneven noise (skew {skew:.2f}, excess kurtosis "
            f"{kurtosis:.2f}); leave it out, or give clean partners as "
            f"{option('config.data.clean')}"
        )


def matched(name: str, pair: np.ndarray) -> tuple[np.ndarray, float]:
    """Refuse a noisy and a clean picture that differ by more than noise does."""
    noisy, clean = np.split(pair, 2, axis=-1)
    counts = cell_sums(np.ones_like(clean), _CELL)
    coarse, shading = (cell_sums(x, _CELL) / counts for x in (noisy - clean, clean))
    apart = np.mean(coarse**2)
    if apart > shading.var() / 2 + (np.mean((noisy - clean) ** 2) - apart) / 2:
        raise GdlError(
            f"{name} and its clean partner do not show the same scene at the same brightness"
        )
    return pair, 0.0


def check_contrast(pool: Pool, sigma: float) -> None:
    """Refuse clean pictures that the added σ, out of 255, would bury."""
    sizes = pool.height * pool.width
    spreads = [
        255 * pool.step[i] * pool.pixels[pool.start[i] :][: sizes[i] : 1 + sizes[i] // 5000].std()
        for i in range(min(pool.count, 200))
    ]
    if (spread := float(np.median(spreads))) < _LEAST_CONTRAST * sigma:
        raise GdlError(
            f"the pictures vary by only {spread:.2g} of 255, which noise of σ {sigma:.3g} would "
            f"bury; stretch them, or pass {option('config.noise.sigma', f'{spread / 2:.2g}')}"
        )
