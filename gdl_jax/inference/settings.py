"""The arguments of `denoise`, checked once."""

import os
from functools import cache
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from gdl_jax.errors import GdlError
from gdl_jax.images.axes import Layout
from gdl_jax.model.parameters import Model, generate_filters
from gdl_jax.noise.model import NoiseModel
from gdl_jax.weights.file import BUNDLED, load

Estimator = Literal["auto", "mad", "pca"]
ModelLike = Model | str | os.PathLike[str] | None
Sigma = float | np.ndarray | NoiseModel | None
Region = tuple[slice, slice]


class Settings(NamedTuple):
    sigma: Any = None  # a NoiseModel, a map, or None to estimate it
    model: Model | None = None
    strength: float = 1.0
    estimator: Estimator = "auto"
    ensemble: bool = False
    hot_pixels: bool = False
    independent: bool = False
    mean: np.ndarray | None = None  # of each colour of a plane, where only a piece of it is read

    @property
    def removes_nothing(self) -> bool:
        return not self.strength or (isinstance(self.sigma, NoiseModel) and not self.sigma.sigma)


def make_settings(
    sigma: Sigma = None,
    model: ModelLike = None,
    strength: float = 1.0,
    estimator: Estimator = "auto",
    ensemble: bool = False,
    hot_pixels: bool = False,
    independent: bool = False,
) -> Settings:
    if sigma is not None and not isinstance(sigma, NoiseModel):
        sigma = check_amount("sigma", sigma)
        sigma = NoiseModel(sigma.item()) if sigma.size == 1 else sigma
    if check_amount("strength", strength).size != 1:
        raise GdlError("strength must be one number")
    if estimator not in get_args(Estimator):
        raise GdlError(f"the estimator must be auto, mad or pca, not {estimator}")
    loaded = load(model) if isinstance(model, str | os.PathLike) else model
    # Once, and not for each tile. But a tile must see that a model is turned, to use half turns.
    if loaded and not loaded.architecture.turned:
        loaded = generate_filters(loaded)
    return Settings(sigma, loaded, float(strength), estimator, ensemble, hot_pixels, independent)


def check_amount(name: str, value: Any) -> np.ndarray:
    amount = np.asarray(value)
    if amount.dtype.kind not in "iuf" or not ((amount >= 0) & (amount < np.inf)).all():
        kind = repr(value) if isinstance(value, str) else type(value).__name__
        shown = amount.min() if amount.dtype.kind in "iuf" else kind
        raise GdlError(f"{name} must be a finite number that is not negative, not {shown}")
    return amount


@cache
def bundled(name: str) -> Model:
    return load(BUNDLED / f"{name}.npz")


def sigma_of_part(sigma: Any, layout: Layout, channel: int, index: Any) -> Any:
    """What `sigma` says about a part of an array that lies in one channel."""
    if isinstance(sigma, np.ndarray):
        return _broadcast(sigma, layout)[index]
    if sigma is None or not sigma.channels or layout.channels == 1:
        return sigma
    if len(sigma.channels) != layout.channels:
        raise GdlError(
            f"the noise model has {len(sigma.channels)} channels and the picture {layout.channels}"
        )
    return sigma.channels[channel]


def noise_of_plane(sigma: Any, layout: Layout, channel: int, index: Any) -> NoiseModel | None:
    own = sigma_of_part(sigma, layout, channel, index)
    if isinstance(own, np.ndarray):
        return _from_map(layout.as_yxs(own)[..., : layout.colours])
    return own


def _broadcast(sigma: np.ndarray, layout: Layout) -> np.ndarray:
    """A map may also leave out the axes of colour, or have only Y and X."""
    for left_out in ("SC", "SCTZQ"):
        shape = tuple(
            1 if a in left_out else n for a, n in zip(layout.axes, layout.shape, strict=True)
        )
        if sigma.shape == tuple(
            n for a, n in zip(layout.axes, shape, strict=True) if a not in left_out
        ):
            sigma = sigma.reshape(shape)
    try:
        return np.broadcast_to(sigma, layout.shape)
    except ValueError:
        raise GdlError(
            f"a map of sigma shaped {sigma.shape} does not broadcast against {layout.shape}"
        ) from None


def _from_map(sigma: np.ndarray) -> NoiseModel:
    """Of (H, W, C) values, as a level for each channel times a pattern that they share."""
    variance = np.square(sigma, dtype=float)
    if not (mean := variance.mean()):
        return NoiseModel(0.0)
    correlation = np.diag(variance.mean((0, 1)) / mean)[None, None]
    return NoiseModel(float(mean**0.5), correlation, pattern=np.sqrt(variance.mean(-1) / mean))


def window_of(region: Region | None, height: int, width: int) -> Region:
    """A region's rows and columns as plain ranges."""
    parts = (slice(None),) * 2 if region is None else region
    if isinstance(parts, tuple) and len(parts) == 2 and all(isinstance(p, slice) for p in parts):
        rows, columns = range(height)[parts[0]], range(width)[parts[1]]
        if rows and columns and rows.step == columns.step == 1:
            return slice(rows.start, rows.stop), slice(columns.start, columns.stop)
    raise GdlError(
        f"region must be slices of rows and of columns within {height}×{width}, not {region}"
    )
