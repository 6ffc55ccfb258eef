"""Scoring blind denoising on a user's own noisy pictures and their clean partners."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter

from gdl_jax.analysis.scores import psnr, ssim
from gdl_jax.errors import GdlError
from gdl_jax.images import open_picture, white_levels
from gdl_jax.inference.denoise import denoise

_BLURS = (0.5, 1, 2)  # pixels


def score_pair(
    name: str, noisy_file: Path, clean_file: Path, *, match_levels: bool = False, **options: Any
) -> Iterator[dict[str, Any]]:
    """The scores of each plane after `denoise(plane, **options)`, before, and after the best blur.

    With `match_levels`, each is first fitted to the clean plane with a gain and an offset.
    """
    pictures = open_picture(noisy_file), open_picture(clean_file)
    sizes = [[(*p.shape[:2], p.colour, len(p.planes)) for p in x.pages] for x in pictures]
    if sizes[0] != sizes[1]:
        raise GdlError(f"{noisy_file} and {clean_file} differ in size, so they are not a pair")
    for number, planes in enumerate(zip(*(picture.planes() for picture in pictures), strict=True)):
        if not all(np.isfinite(plane).all() for plane in planes):
            raise GdlError(f"{noisy_file} or its partner holds NaN or infinite values")
        (noisy, clean), (white, clean_white) = planes, white_levels(planes)
        blurs = (gaussian_filter(noisy / white, (width, width, 0)) for width in _BLURS)
        clean, tried = (
            clean / clean_white,
            [denoise(noisy, **options) / white, noisy / white, *blurs],
        )
        result, before, *blurred = (_fitted(x, clean) if match_levels else x for x in tried)
        yield {
            "name": name if pictures[0].plane_count == 1 else f"{name}[{number}]",
            "psnr": psnr(result, clean),
            "ssim": ssim(result, clean),
            "noisy_psnr": psnr(before, clean),
            "blur_psnr": max(psnr(x, clean) for x in blurred),
        }


def _fitted(picture: np.ndarray, clean: np.ndarray) -> np.ndarray:
    centred = picture - picture.mean()
    return clean.mean() + centred * np.mean(centred * clean) / (centred.var() or 1)
