"""Flax NNX modules: thin wrappers over the pure functions. Pictures are (..., H, W, C)."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from gdl_jax.model.apply import apply
from gdl_jax.model.gabor import GaborParams, check_size, gabor_bank
from gdl_jax.model.parameters import Model, project
from gdl_jax.model.schedule.filterbank import analyse


class GaborConv(nnx.Module):
    """A zero-padded convolution without bias, each of whose filters is `order` Gabor atoms."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        size: int,
        *,
        order: int = 1,
        stride: int = 1,
        rngs: nnx.Rngs,
    ) -> None:
        check_size(size)
        self.size, self.stride = size, stride
        shape, width = (out_features, in_features, order), 0.22 * size
        # An atom's squared norm is about α²π·width²/2, so white input keeps its variance.
        amplitude = (in_features * order * jnp.pi * width**2 / 2) ** -0.5
        self.alpha = nnx.Param(amplitude * jax.random.normal(rngs.params(), shape))
        self.a = nnx.Param(jnp.full((*shape, 2), 0.5**0.5 / width, jnp.float32))
        self.omega = nnx.Param(jax.random.normal(rngs.params(), (*shape, 2)))
        self.psi = nnx.Param(2 * jnp.pi * jax.random.uniform(rngs.params(), shape))

    @property
    def atoms(self) -> GaborParams:
        """With batch shape (out_features, in_features)."""
        return GaborParams(self.alpha[...], self.a[...], self.omega[...], self.psi[...])

    def __call__(self, x: Array) -> Array:
        """(..., ⌈H/stride⌉, ⌈W/stride⌉, out_features)."""
        planes = jnp.moveaxis(x, -1, 0)
        excess = [(0, -side % self.stride) for side in planes.shape[-2:]]
        planes = jnp.pad(planes, [(0, 0)] * (planes.ndim - 2) + excess)
        return jnp.moveaxis(analyse(gabor_bank(self.atoms, self.size), planes, self.stride), 0, -1)


class Denoiser(nnx.Module):
    """A model's weights as `nnx.Param`s. Calls take the arguments of `apply`."""

    def __init__(self, model: Model) -> None:
        leaves, self.structure = jax.tree.flatten(model)
        self.weights = nnx.List(nnx.Param(leaf) for leaf in leaves)

    @property
    def model(self) -> Model:
        """The current weights, held to their constraints, for `apply`, `denoise` or `save`."""
        free = jax.tree.unflatten(self.structure, [leaf[...] for leaf in self.weights])
        # Gradients pass straight through, or a threshold that reached 0 could never rise again.
        held = jax.lax.stop_gradient(project(free))
        return jax.tree.map(lambda x, value: x - jax.lax.stop_gradient(x) + value, free, held)

    def __call__(self, y: Array, sigma: Any, mask: Any = None, **options: Any) -> Array:
        return apply(self.model, y, sigma, mask, **options)
