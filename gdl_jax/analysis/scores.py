"""Scoring as the paper does: unclipped noise, the whole picture, no rounding, no border cropped."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from scipy.ndimage import convolve
from skimage.metrics import structural_similarity

from gdl_jax.data.sources import Source
from gdl_jax.errors import GdlError
from gdl_jax.inference.denoise import Estimator, denoise
from gdl_jax.model.apply import apply
from gdl_jax.model.colour import bayer_mask
from gdl_jax.model.parameters import Model, generate_filters

_LARGEST_WHOLE = 2_000_000  # pixels; larger pictures are tiled, to bound memory


def psnr(result: np.ndarray, clean: np.ndarray) -> float:
    """Against a peak of 1, and at most 200 dB so that it is always a number."""
    return float(-10 * np.log10(np.mean(np.square(result - clean), dtype=np.float64) + 1e-20))


def ssim(result: np.ndarray, clean: np.ndarray) -> float:
    """Wang et al. (2004), with their Gaussian window; the mean over channels."""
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
    filters, level = generate_filters(model), sigma / 255
    for index, name in enumerate(source.names):
        rng = np.random.default_rng([seed, index])
        planes = source.load(index)
        for number, clean in enumerate(planes):
            if min(clean.shape[:2]) < 11:
                raise GdlError(f"{name} is smaller than SSIM's 11×11 window")
            noisy = clean + np.float32(level) * rng.standard_normal(clean.shape, np.float32)
            mask = bayer_mask(*clean.shape[:2]) if bayer else None
            if estimator != "true":
                result = denoise(noisy, None, filters, estimator=estimator, ensemble=ensemble)
            elif ensemble or (not bayer and clean[..., 0].size > _LARGEST_WHOLE):
                result = denoise(noisy, level, filters, ensemble=ensemble)
            else:
                result = np.asarray(apply(filters, noisy, level, mask))
            baseline = noisy if mask is None else bilinear(noisy * mask, mask)
            yield {
                "name": name if len(planes) == 1 else f"{name}[{number}]",
                "psnr": psnr(result, clean),
                "ssim": ssim(result, clean),
                "bilinear_psnr" if bayer else "noisy_psnr": psnr(baseline, clean),
            }
