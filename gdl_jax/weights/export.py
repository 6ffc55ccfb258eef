"""A model as a self-contained StableHLO program, through `jax.export`."""

from functools import partial

import jax
import jax.numpy as jnp

from gdl_jax.model.apply import apply
from gdl_jax.model.parameters import Model, generate_filters


def export(model: Model) -> jax.export.Exported:
    """`apply` with the filters baked in, for CPU, GPU and TPU.

    It takes float32 y (N, H, W, C) and sigma (N,), for any N, H and W.
    """
    denoise = partial(apply, generate_filters(model))
    shape = jax.export.symbolic_shape(f"n, h, w, {model.architecture.channels}")
    arguments = (jax.ShapeDtypeStruct(dims, jnp.float32) for dims in (shape, shape[:1]))
    return jax.export.export(jax.jit(denoise), platforms=("cpu", "cuda", "tpu"))(*arguments)
