"""Denoise a NumPy array of any size, type and units."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gdl_jax.errors import Cancelled, GdlError
from gdl_jax.images.axes import Layout
from gdl_jax.inference.estimation import find_parts
from gdl_jax.inference.output import check_dtype, converted
from gdl_jax.inference.planes import Planes, denoise_planes
from gdl_jax.inference.progress import Progress
from gdl_jax.inference.settings import Estimator, ModelLike, Region, Sigma, make_settings, window_of
from gdl_jax.noise.model import NoiseModel

_MEASURED_PLANES = 5  # of each channel of a stack, by `estimate_noise`


def denoise(
    image: np.ndarray,
    sigma: Sigma = None,
    model: ModelLike = None,
    *,
    axes: str | None = None,
    dtype: DTypeLike | None = None,
    strength: float = 1.0,
    estimator: Estimator = "auto",
    ensemble: bool = False,
    hot_pixels: bool = False,
    independent: bool = False,
    no_data: float | None = None,
    region: Region | None = None,
    progress: Progress | None = None,
    cancelled: Callable[[], bool] | None = None,
) -> np.ndarray:
    """Remove the noise from a picture or a stack.

    Pixels that are not picture, such as NaN, masked or transparent ones, come back as they were.

    Args:
        image: integers or floats in any units, with two axes or more.
        sigma: the standard deviation of white noise in the image's own units, as a number or a
            map that broadcasts against it; or a `NoiseModel`. By default it is estimated.
        model: a model, its file or a bundled name. By default `gray` or `color`, as fits.
        axes: a letter for each axis: Y, X, T, Z, C for separate channels, and S for RGB, RGBA or
            gray with alpha. By default a last axis of 3 or 4 is S; one of 1 or 2, or under a
            quarter of both axes before it, is C; so is the first of (C, H, W) up to 4.
        dtype: of the result, which keeps the image's units. A float type leaves it unrounded.
        strength: multiplies σ, given or estimated. 0 changes nothing.
        estimator: `auto` finds how the noise varies with brightness, place, frequency and colour.
            `mad` and `pca` are the classical estimates for white noise.
        ensemble: average over the eight flips and turns, for eight times the work.
        hot_pixels: replace isolated outliers, which are otherwise left as they are.
        independent: denoise each plane of a stack alone, and not with its neighbours.
        no_data: a value that marks missing pixels.
        region: slices of Y and of X. Only that part is denoised and returned, with the noise of
            the whole plane.
        progress: called with the share of the work that is done, from 0 to 1, on any thread.
        cancelled: asked between tiles, such as `threading.Event().is_set`.

    Returns:
        A new array, masked if the image was. For a Dask array it is a lazy one, whose progress and
        cancelling are Dask's.

    Raises:
        Cancelled: once `cancelled` returns true.

    Warns:
        NoiseWarning: if the noise could not be estimated, and the picture was left as it was.
    """
    image, layout = _as_array(image, axes)
    settings = make_settings(sigma, model, strength, estimator, ensemble, hot_pixels, independent)
    rows, columns = window_of(region, layout.length("Y"), layout.length("X"))

    def advance(done: float) -> None:
        if cancelled and cancelled():
            raise Cancelled
        if progress:
            progress(done)

    planes = Planes(image, layout, no_data)
    dtype = check_dtype(image.dtype if dtype is None else dtype)
    if _is_lazy(image):
        from gdl_jax.inference.lazy import lazily

        result = lazily(planes, settings, dtype)
    else:
        result = converted(image, dtype)
        denoise_planes(planes, np.asarray(result), settings, advance, region)
    if region is None:
        return result
    return result[tuple({"Y": rows, "X": columns}.get(a, slice(None)) for a in layout.axes)].copy()


def estimate_noise(
    picture: np.ndarray,
    *,
    axes: str | None = None,
    estimator: Estimator = "auto",
    no_data: float | None = None,
) -> NoiseModel:
    """The noise in anything that `denoise` takes, in its own units.

    Separate channels each have a model, in `channels`. A stack's is that of the median plane, if
    its planes do not have one noise in common.
    """
    picture, layout = _as_array(picture, axes)
    planes, settings = Planes(picture, layout, no_data), make_settings(estimator=estimator)

    def of_plane(index: Any) -> NoiseModel:
        found = find_parts(planes.usable(index), None, settings)[1]
        return NoiseModel.of_channels([part.noise for part in found])

    def of_median_plane(channel: int) -> NoiseModel:
        indices = [index for (index,) in layout.lines(channel, None)]
        some = map(of_plane, indices[:: -(-len(indices) // _MEASURED_PLANES)])
        ranked = sorted(some, key=lambda noise: noise.sigma)
        return ranked[len(ranked) // 2]

    surveys = enumerate(planes.surveys(settings))
    return NoiseModel.of_channels([s.noise or of_median_plane(channel) for channel, s in surveys])


def _is_lazy(image: Any) -> bool:
    return type(image).__module__.startswith("dask.")


def _as_array(image: Any, axes: str | None) -> tuple[np.ndarray, Layout]:
    image = image if np.ma.isMaskedArray(image) or _is_lazy(image) else np.asarray(image)
    if not image.size or image.dtype.kind not in "iuf":
        raise GdlError(f"a picture holds integers or floats, not {image.dtype} {image.shape}")
    return image, Layout.of(image.shape, axes)
