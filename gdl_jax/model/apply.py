"""The network as a pure function of pictures: checks, centring, padding and layout.

Pictures are (..., H, W, C), nominally in [0, 1], and are never clipped.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from gdl_jax.errors import GdlError
from gdl_jax.model.padding import crop_from_stride, pad_to_stride
from gdl_jax.model.parameters import Model
from gdl_jax.model.schedule.batch import Batch
from gdl_jax.model.schedule.unroll import Iterate, Options, unroll


def apply(
    model: Model,
    y: ArrayLike,
    sigma: ArrayLike,
    mask: ArrayLike | None = None,
    *,
    correlation: ArrayLike | None = None,
    mean: ArrayLike | None = None,
    operator: Callable[[Array], Array] | None = None,
    precision: str = "float32",
    scan: bool = True,
) -> Array:
    """Denoise pictures. Pure: works under `jit`, `vmap`, `grad` and `jvp`.

    Args:
        model: from `load`, `import_torch` or `initialise`.
        y: (..., H, W, C) floats of any size.
        sigma: the noise's standard deviation in y's units: a scalar, one per picture (...), or a
            map (..., H, W) or (..., H, W, 1).
        mask: 1 where y was observed and 0 elsewhere; broadcasts against y.
        correlation: for noise that is not white, the (..., R, R, C, C) covariance by lag of
            noise / σ, with R odd and lag 0 in the middle.
        mean: the level to subtract, per picture, where y is a part of a larger picture.
        operator: in the mask's place, the linear function that made y from an (H, W, C) picture.
            It keeps the shape, as a blur does, and the model must have been trained with it.
        precision: of the matrix products: float32, tensorfloat32 or bfloat16.
        scan: drive the layers with `lax.scan`, or else with a Python loop.

    Returns:
        The denoised pictures, shaped like y.
    """
    if operator and mask is not None:
        raise GdlError("give a mask or an operator, which may include the mask")
    options = Options(precision, scan, operator=operator)
    return _run(model, y, sigma, mask, correlation, mean, options).picture


def encode(
    model: Model,
    y: ArrayLike,
    sigma: ArrayLike,
    mask: ArrayLike | None = None,
    *,
    correlation: ArrayLike | None = None,
    every_layer: bool = False,
) -> Iterate:
    """The sparse codes (..., ⌈H/s⌉, ⌈W/s⌉, M) and the picture made of them, as `apply` finds them.

    With `every_layer`, both gain a leading axis of length K.
    """
    options = Options(with_codes=True, every_layer=every_layer)
    return _run(model, y, sigma, mask, correlation, None, options)


def on_code_grid(sigma: Array, stride: int) -> Array:
    """An (N, H, W) map of σ as its mean over each code's stride × stride cell."""
    count, height, width = sigma.shape
    return sigma.reshape(count, height // stride, stride, width // stride, stride).mean((2, 4))


def _run(
    model: Model, y: Any, sigma: Any, mask: Any, correlation: Any, mean: Any, options: Options
) -> Iterate:
    if not isinstance(model, Model):
        raise GdlError(
            f'the model must be a Model, such as load("gray"), not {type(model).__name__}'
        )
    y, channels = jnp.asarray(y), model.architecture.channels
    if y.ndim < 3 or y.shape[-1] != channels or 0 in y.shape[-3:]:
        raise GdlError(f"this model takes pictures shaped (..., H, W, {channels}), not {y.shape}")
    if not jnp.issubdtype(y.dtype, jnp.floating):
        raise GdlError(
            f"pictures must be floats in [0, 1], not {y.dtype}; `denoise` takes any type"
        )
    if isinstance(sigma, int | float | np.ndarray | np.generic) and (np.asarray(sigma) < 0).any():
        raise GdlError(f"sigma must not be negative, and is {np.asarray(sigma).min():g}")
    return _framed(model, y, jnp.asarray(sigma), mask, correlation, mean, options)


@jax.jit(static_argnames="options", inline=True)
def _framed(
    model: Model,
    y: Array,
    sigma: Array,
    mask: Array | None,
    correlation: Array | None,
    mean: Array | None,
    options: Options,
) -> Iterate:
    stride = model.architecture.stride
    batch, (height, width, _) = y.shape[:-3], y.shape[-3:]
    y = y.astype(jnp.result_type(y, *jax.tree.leaves(model)))

    def planar(pictures: Array) -> Array:
        padded = pad_to_stride(pictures, stride)
        return jnp.moveaxis(padded.reshape(-1, *padded.shape[-3:]), -1, 0)

    def interleaved(maps: Array) -> Array:
        pictures = jnp.moveaxis(maps, -4, -1)
        return pictures.reshape(*pictures.shape[:-4], *batch, *pictures.shape[-3:])

    if mask is not None:
        mask = jnp.broadcast_to(mask, y.shape).astype(y.dtype)
        y = jnp.where(mask == 0, 0, y)
    level = _mean(y, mask) if mean is None else jnp.asarray(mean, y.dtype)[..., None, None, None]
    sigma = _per_picture_or_map(sigma.astype(y.dtype), y.shape)
    if correlation is not None:
        lags = correlation.shape[-4:]
        correlation = jnp.broadcast_to(correlation, batch + lags).reshape(-1, *lags).astype(y.dtype)
    centred = planar(y - level if mask is None else mask * (y - level))
    if options.operator:
        forward, adjoint = _on_planar(options.operator, centred, height, width, stride)
        black = forward(planar(jnp.broadcast_to(level, y.shape)))
        centred = adjoint(y.reshape(black.shape) - black)
        options = options._replace(operator=lambda pictures: adjoint(forward(pictures)))
    seen = Batch(
        y=centred,
        sigma=on_code_grid(planar(sigma)[0], stride) if sigma.ndim > 1 else sigma[:, None, None],
        correlation=correlation,
        mask=None if mask is None else planar(mask),
    )
    codes, picture = unroll(model, seen, options)
    return Iterate(
        interleaved(codes), crop_from_stride(interleaved(picture), height, width, stride) + level
    )


def _on_planar(
    operator: Callable[[Array], Array], like: Array, height: int, width: int, stride: int
) -> tuple[Callable[[Array], Array], Callable[[Array], Array]]:
    """The operator, from padded (C, N, H, W) pictures to (N, H, W, C) ones, and its adjoint."""

    def forward(pictures: Array) -> Array:
        return jax.vmap(operator)(
            crop_from_stride(jnp.moveaxis(pictures, 0, -1), height, width, stride)
        )

    def adjoint(seen: Array) -> Array:
        shape = jax.ShapeDtypeStruct((len(like), len(seen), *like.shape[2:]), like.dtype)
        return jax.linear_transpose(forward, shape)(seen)[0]

    return forward, adjoint


def _mean(y: Array, mask: Array | None) -> Array:
    if mask is None:
        return y.mean((-3, -2, -1), keepdims=True)
    return y.sum((-3, -2, -1), keepdims=True) / jnp.maximum(
        mask.sum((-3, -2, -1), keepdims=True), 1
    )


def _per_picture_or_map(sigma: Array, shape: tuple[int, ...]) -> Array:
    """σ as (N,), or as a map (..., H, W, 1)."""
    batch, given = shape[:-3], sigma.shape
    if sigma.ndim == len(shape) and given[-3:] == (1, 1, 1):
        sigma = sigma[..., 0, 0, 0]
    elif sigma.size == 1:
        sigma = sigma.reshape(())
    try:
        if sigma.ndim <= len(batch):
            return jnp.broadcast_to(sigma, batch).reshape(-1)
        has_channel_axis = sigma.ndim == len(shape) or given[-3:] == (*shape[-3:-1], 1)
        return jnp.broadcast_to(sigma if has_channel_axis else sigma[..., None], (*shape[:-1], 1))
    except ValueError:
        raise GdlError(
            f"sigma must be a scalar, one per picture {batch} or a map {shape[:-1]}, not {given}"
        ) from None
