"""Denoise a NumPy picture of any size, type and units."""

import os
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from gdl_jax.errors import GdlError
from gdl_jax.images import white_level
from gdl_jax.images.picture import Page
from gdl_jax.inference.scales import two_scale_residual
from gdl_jax.inference.tiling import Job
from gdl_jax.model.parameters import Model, generate_filters
from gdl_jax.noise.blind import estimate_noise
from gdl_jax.noise.model import NoiseModel
from gdl_jax.noise.white import sigma_mad, sigma_pca
from gdl_jax.weights.file import BUNDLED, load

Estimator = Literal["auto", "mad", "pca"]
ModelLike = Model | str | os.PathLike[str] | None
_MANY_PLANES = 32
# Of a picture's range. Below it `color` loses more fine colour detail than it removes noise.
_FAINT = 0.01


class Settings(NamedTuple):
    """The arguments of `denoise`, checked, and with the model's filters generated."""

    sigma: float | None
    model: Model | None
    strength: float
    estimator: Estimator
    ensemble: bool


def denoise(
    image: np.ndarray,
    sigma: float | None = None,
    model: ModelLike = None,
    *,
    strength: float = 1.0,
    estimator: Estimator = "auto",
    ensemble: bool = False,
) -> np.ndarray:
    """Remove the noise from a picture.

    Args:
        image: (H, W) or (H, W, C) integers or floats in any units. Three channels are RGB; the
            last of two or of four is alpha, and is kept; more are separate gray pictures.
            NaN and infinite pixels stay as they are.
        sigma: the standard deviation of white noise, in the image's own units. 0 changes nothing.
            By default the noise is estimated.
        model: a model, its file or a bundled name. By default `gray` or `color`, as fits.
        strength: multiplies σ, given or estimated.
        estimator: `auto` finds how the noise varies with frequency, colour and brightness.
            `mad` and `pca` are the classical estimates for white noise.
        ensemble: average over the eight flips and turns, for eight times the work.

    Returns:
        A new array of the same shape and dtype. Integers are rounded and held in their range.
    """
    image = np.asarray(image)
    if image.ndim not in (2, 3) or not image.size or image.dtype.kind not in "iuf":
        raise GdlError(
            f"a picture is (H, W) or (H, W, C) integers or floats, not {image.dtype} {image.shape}"
        )
    settings = make_settings(sigma, model, strength, estimator, ensemble)
    result = image.copy()
    samples = np.atleast_3d(result)
    height, width, channels = samples.shape
    page = Page.plain(height, width, channels, samples.dtype)
    if channels > 4:
        page = replace(page, colour="gray", extras=0)
    for plane in page.planes:
        denoise_in_place(samples[..., plane], settings, len(page.planes))
    return result


def check_amounts(sigma: float | None, strength: float) -> None:
    for name, value in (("sigma", sigma), ("strength", strength)):
        if value is not None and not (np.size(value) == 1 and 0 <= value < np.inf):
            raise GdlError(f"{name} must be one finite number that is not negative, not {value}")


def make_settings(
    sigma: float | None, model: ModelLike, strength: float, estimator: Estimator, ensemble: bool
) -> Settings:
    """From the arguments of `denoise`."""
    check_amounts(sigma, strength)
    if estimator not in ("auto", "mad", "pca"):
        raise GdlError(f"the estimator must be auto, mad or pca, not {estimator}")
    model = load(model) if isinstance(model, str | os.PathLike) else model
    return Settings(sigma, model and generate_filters(model), strength, estimator, ensemble)


@cache
def _bundled(name: str) -> Model:
    return generate_filters(load(BUNDLED / f"{name}.npz"))


def denoise_in_place(plane: np.ndarray, settings: Settings, planes: int = 1) -> NoiseModel:
    """Denoise one of so many (H, W, 1) or (H, W, 3) planes, and return the noise found or given."""
    sigma, model, strength, estimator, ensemble = settings
    wanted = model.architecture.channels if model else 1
    if wanted not in (1, plane.shape[2]):
        raise GdlError(f"the model is for {wanted} channels and the picture has {plane.shape[2]}")
    # A gray picture saved as RGB has the same noise in every channel.
    gray = wanted == 1 and all(
        np.array_equal(plane[..., 0], plane[..., c], equal_nan=True)
        for c in range(1, plane.shape[2])
    )
    picture = plane[..., :1] if gray else plane
    limits = _finite_range(picture)
    if limits[0] == limits[1]:
        return NoiseModel(sigma or 0.0)
    white, span = white_level(limits), float(limits[1]) - float(limits[0])
    if sigma is not None and sigma > max(white, span):
        raise GdlError(
            f"sigma {sigma:g} is more than the picture's whole range, {limits[0]:g} to "
            f"{limits[1]:g}; give it in the picture's own units, where {sigma:g} of 255 is "
            f"{sigma / 255 * white:.3g}"
        )
    noise = _estimate(picture, estimator) if sigma is None else NoiseModel(float(sigma))
    if noise.sigma * strength > 0:
        faint = noise.sigma * strength < _FAINT * span
        model = model or _bundled("gray" if picture.shape[2] == 1 or faint else "color")
        find = _ensemble_residual if ensemble else two_scale_residual
        job = Job(model, white, snug=planes >= _MANY_PLANES)
        _subtract(plane, find(job, picture, noise.scaled(strength)), white)
    return noise


def _finite_range(picture: np.ndarray) -> np.ndarray:
    limits = np.array([picture.min(), picture.max()])
    if np.isfinite(limits).all():
        return limits
    finite = picture[np.isfinite(picture)]
    return _finite_range(finite) if finite.size else np.zeros(2)


def _estimate(picture: np.ndarray, estimator: Estimator) -> NoiseModel:
    if estimator == "auto":
        return estimate_noise(picture)
    return NoiseModel((sigma_mad if estimator == "mad" else sigma_pca)(picture))


def _ensemble_residual(job: Job, picture: np.ndarray, noise: NoiseModel) -> np.ndarray:
    total = np.zeros(picture.shape, np.float32)
    for symmetry in product((1, -1), (1, -1), (0, 1)):
        turned = noise
        if noise.correlation is not None:
            turned = replace(noise, correlation=_turned(noise.correlation, *symmetry))
        view = _turned(total, *symmetry)
        view += two_scale_residual(job, _turned(picture, *symmetry), turned) / 8
    return total


def _turned(array: np.ndarray, down: int, across: int, axis: int) -> np.ndarray:
    return array[::down, ::across].swapaxes(0, axis)


def _subtract(plane: np.ndarray, residual: np.ndarray, white: float) -> None:
    """A few rows at a time, since the float64 that keeps every type exact is large."""
    rows = max(1, 2**18 // plane.shape[1])
    for top in range(0, len(plane), rows):
        band = plane[top : top + rows]
        result = band - residual[top : top + rows] * np.float64(white)
        if plane.dtype.kind != "f":
            limits = np.iinfo(plane.dtype.name)
            # The largest 64-bit integers round up, out of range, as floats.
            result = np.rint(result).clip(limits.min, np.nextafter(limits.max + 1.0, 0))
        band[:] = result
