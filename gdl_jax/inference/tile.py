"""The compiled work on one tile. White noise and real noise take the same path."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from gdl_jax.model.apply import on_code_grid
from gdl_jax.model.architecture import Model
from gdl_jax.model.colour import colour_basis
from gdl_jax.model.network import Observation, unroll


class TileNoise(NamedTuple):
    """A NoiseModel in the tiles' units, with every part present so that there is one program."""

    brightness: np.ndarray
    sigma: np.ndarray  # at each brightness
    correlation: np.ndarray


@jax.jit
def tile_residual(filters: Model, tile: Array, extent: Array, noise: TileNoise) -> Array:
    """What the network removes from a centred (H, W, C) tile.

    Only its first `extent` rows and columns hold picture. Keeping codes and residuals at 0 beyond
    them gives exactly the result for a picture of that size, without compiling for the size.
    """
    stride, channels = filters.architecture.stride, tile.shape[-1]
    rows, columns = (
        jnp.arange(side) < limit for side, limit in zip(tile.shape, extent, strict=False)
    )
    inside = (rows[:, None] & columns).astype(tile.dtype)
    y = jnp.moveaxis(tile, -1, 0)

    def local_mean(plane: Array, size: int) -> Array:
        return _box_sum(plane * inside, size) / jnp.maximum(_box_sum(inside, size), 1)

    sigma = jnp.interp(local_mean(y.mean(0), 5), noise.brightness, noise.sigma)
    seen = Observation(
        y[:, None],
        on_code_grid(sigma[None], stride),
        jnp.asarray(noise.correlation)[None],
        mask=inside,
        support=inside[::stride, ::stride],
    )
    if channels == filters.architecture.channels:
        residual = y - unroll(filters, seen).picture[:, 0]
    else:  # a gray model takes the opponent channels as three pictures
        basis, exact = colour_basis(channels), lax.Precision.HIGHEST
        seen = seen._replace(
            y=jnp.einsum("oc,chw->ohw", basis, y, precision=exact)[None],
            correlation=jnp.einsum("ijcd,oc,od->oij", noise.correlation, basis, basis)[
                ..., None, None
            ],
        )
        restored = unroll(filters, seen).picture[0]
        residual = y - jnp.einsum("oc,ohw->chw", basis, restored, precision=exact)
    if filters.architecture.thresholds == "proportional":
        # Such a model runs at any contrast, and where the noise is tiny or absent its own small
        # errors could exceed it. So remove no more than noise could explain.
        roughness = sum(
            jnp.diff(y, axis=axis, prepend=lax.slice_in_dim(y, 0, 1, axis=axis)) ** 2
            for axis in (1, 2)
        )
        explained = jnp.minimum(
            4 * local_mean(sigma**2, 9), 100 * local_mean(jnp.mean(roughness, 0), 9)
        )
        residual *= jnp.minimum(1, explained / (local_mean(jnp.mean(residual**2, 0), 9) + 1e-30))
    return jnp.moveaxis(residual, 0, -1)


def _box_sum(plane: Array, size: int) -> Array:
    for _ in range(2):
        padded = jnp.pad(plane, ((size // 2, size // 2), (0, 0)))
        plane = sum(
            (padded[shift : shift + len(plane)] for shift in range(1, size)), padded[: len(plane)]
        ).T
    return plane
