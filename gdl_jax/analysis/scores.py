"""Scoring as the paper does: unclipped noise, the whole picture, no rounding, no border cropped."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from scipy.ndimage import convolve
from skimage.metrics import structural_similarity

from gdl_jax.data.sources import Source
from gdl_jax.errors import GdlError
from gdl_jax.inference.denoise import denoise
from gdl_jax.inference.settings import Estimator
from gdl_jax.model.apply import apply
from gdl_jax.model.colour import bayer_mask
from gdl_jax.model.parameters import Model


def psnr(result: np.ndarray, clean: np.ndarray) -> float:
    """Against a peak of 1, and at most 200 dB so that it is always a number."""
    return float(-10 * np.log10(np.mean(np.square(result - clean), dtype=np.float64) + 1e-20))


def ssim(result: np.ndarray, clean: np.ndarray) -> float:
    """Wang et al. (2004), with their Gaussian window; the mean over channels."""
    if min(clean.shape[:2]) < 11:
        raise GdlError(
            f"a picture of {clean.shape[1]}×{clean.shape[0]} is smaller than SSIM's window"
        )
    options = {"gaussian_weights": True, "use_sample_covariance": False}
    return float(structural_similarity(result, clean, data_range=1, channel_axis=-1, **options))


def bilinear(observed: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Fill each missing sample of an (H, W, 3) mosaic with the mean of its nearest neighbours."""
    tent = np.outer([1, 2, 1], [1, 2, 1])[..., None]
    filled = convolve(observed, tent, mode="constant") / convolve(mask, tent, mode="constant")
    return np.where(mask > 0, observed, filled)


def score(
    model: Model,
    source: Source,
    sigma: float,
    *,
    estimator: Estimator | Literal["true"] = "true",
    bayer: bool = False,
    ensemble: bool = False,
    seed: int = 0,
) -> Iterator[dict[str, str | float]]:
    """The scores of each picture under white noise of `sigma`, out of 255."""
    if bayer and (estimator != "true" or ensemble or model.architecture.channels != 3):
        raise GdlError("demosaicing is scored with a colour model, the true σ and no ensemble")
    level = sigma / 255
    for index, name in enumerate(source.names):
        rng = np.random.default_rng([seed, index])
        planes = source.load(index)
        for number, clean in enumerate(planes):
            noisy = clean + np.float32(level) * rng.standard_normal(clean.shape, np.float32)
            mask = bayer_mask(*clean.shape[:2]) if bayer else None
            if bayer:
                result = np.asarray(apply(model, noisy, level, mask))
            elif estimator == "true":
                result = denoise(noisy, level, model, ensemble=ensemble)
            else:
                result = denoise(noisy, None, model, estimator=estimator, ensemble=ensemble)
            baseline = noisy if mask is None else bilinear(noisy * mask, mask)
            yield {
                "name": name if len(planes) == 1 else f"{name}[{number}]",
                "psnr": psnr(result, clean),
                "ssim": ssim(result, clean),
                "bilinear_psnr" if bayer else "noisy_psnr": psnr(baseline, clean),
            }
