"""A model as a self-contained StableHLO program, through `jax.export`."""

import jax
import jax.numpy as jnp
from jax import Array

from gdl_jax.model.apply import apply
from gdl_jax.model.architecture import Model, generate_filters


def export(model: Model) -> jax.export.Exported:
    """`apply` with the filters baked in, for CPU, GPU and TPU.

    It takes float32 y (N, H, W, C) and sigma (N,), for any N, H and W.
    """
    filters, stride = generate_filters(model), model.architecture.stride

    def denoise(y: Array, sigma: Array) -> Array:
        # jnp.pad needs widths known in advance, so here `apply`'s padding is done by indexing.
        (rows, kept_rows), (columns, kept_columns) = (_reflect(n, stride) for n in y.shape[1:3])
        result = apply(filters, y[:, rows][:, :, columns], sigma, mean=y.mean((1, 2, 3)))
        return result[:, kept_rows][:, :, kept_columns]

    shape = jax.export.symbolic_shape(f"n, h, w, {model.architecture.channels}")
    arguments = (jax.ShapeDtypeStruct(dims, jnp.float32) for dims in (shape, shape[:1]))
    return jax.export.export(jax.jit(denoise), platforms=("cpu", "cuda", "tpu"))(*arguments)


def _reflect(length: int, stride: int) -> tuple[Array, Array]:
    """The indices that reflect an axis out to the stride, and those that crop it back."""
    padded = (length + stride - 1) // stride * stride
    before, period = (padded - length) // 2, jnp.maximum(2 * length - 2, 1)
    phase = (jnp.arange(padded) - before) % period
    return jnp.minimum(phase, period - phase), jnp.arange(length) + before
