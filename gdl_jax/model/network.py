"""The unrolled network, equation (1) of "Gabor is Enough" (arXiv 2204.11146):

    zᵏ⁺¹ = ST(zᵏ − Aₖᵀ(mask ∘ Bₖzᵏ − y), τₖ₀ + σ·τₖ₁),    z⁰ = 0,    x̂ = Dzᴷ

Pictures are (C, N, H, W), centred and padded to the stride; codes are (M, N, H/s, W/s).
"""

from collections.abc import Callable
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.ad_checkpoint import checkpoint_name

from gdl_jax.model.architecture import Model, generate_filters
from gdl_jax.model.filterbank import analyse, synthesise
from gdl_jax.model.matmul import mix
from gdl_jax.model.shrinkage import SAVED, gated_threshold, noise_seen, soft_threshold
from gdl_jax.model.windows import local_mean

CONTEXT_WINDOW = 7  # codes


class Observation(NamedTuple):
    y: Array
    sigma: Array  # broadcasts against the codes
    correlation: Array | None = None  # None for white noise
    mask: Array | None = None  # the samples of y that were observed
    support: Array | None = None  # the codes that exist, where y is a picture plus blank space


class Iterate(NamedTuple):
    """The codes after a layer, and the picture that the next synthesis bank makes of them."""

    codes: Array
    picture: Array


_State = tuple[Array, Array, Iterate]  # the next layer's codes and context, and the last result


def unroll(
    model: Model,
    seen: Observation,
    *,
    precision: str = "float32",
    scan: bool = True,
    every_layer: bool = False,
) -> Iterate:
    """Run the layers. The last picture is x̂. With `every_layer`, all K iterates are stacked."""
    model = generate_filters(model)
    stride, (_, count, height, width) = model.architecture.stride, seen.y.shape
    grid = (count, height // stride, width // stride)
    support = jnp.ones(grid[1:], seen.y.dtype) if seen.support is None else seen.support

    def layer(state: _State, inputs: tuple[Any, Array | None]) -> tuple[_State, Iterate | None]:
        (z, context, (_, picture)), (weights, exposure) = state, inputs
        residual = seen.y - (picture if seen.mask is None else seen.mask * picture)
        u = z + analyse(weights.analysis, residual, stride, precision)
        u = checkpoint_name(u if seen.support is None else seen.support * u, SAVED)
        tau = _threshold(weights, seen.sigma, exposure)
        if weights.gate is None or weights.lateral is None:
            z = codes = soft_threshold(u, tau)
        else:
            codes, context = gated_threshold(u, context, tau, weights.gate, precision)
            context = local_mean(context, support, CONTEXT_WINDOW)
            z = mix(weights.lateral, codes, precision)
        result = Iterate(codes, synthesise(weights.synthesis, codes, stride, precision))
        return (z, context, result), result if every_layer else None

    # The backward pass keeps u and the small picture of each layer, and redoes only cheap steps.
    policy = jax.checkpoint_policies.save_only_these_names(SAVED)
    layer = jax.checkpoint(layer, policy=policy, prevent_cse=not scan)

    z, context = (
        jnp.zeros((planes, *grid), seen.y.dtype)
        for planes in (model.architecture.subbands, model.architecture.context)
    )
    start = z, context, Iterate(z, jnp.zeros_like(seen.y))
    exposure = (
        None
        if seen.correlation is None
        else noise_seen(jnp.asarray(model.analysis), seen.correlation)
    )
    (*_, last), history = (lax.scan if scan else _python_loop)(layer, start, (model, exposure))
    return history if every_layer else last


def _threshold(weights: Model, sigma: Array, exposure: Array | None) -> Array:
    tau = jnp.zeros((), sigma.dtype)
    if weights.tau1 is not None:
        slope = weights.tau1[:, None] if exposure is None else weights.tau1[:, None] * exposure
        tau = slope[:, :, None, None] * sigma
    return tau if weights.tau0 is None else tau + weights.tau0[:, None, None, None]


def _python_loop(layer: Callable, state: _State, stacked: Any) -> tuple[_State, Any]:
    """What `lax.scan` computes, as one copy of the layer for each set of weights."""
    outputs = []
    for k in range(len(jax.tree.leaves(stacked)[0])):
        state, output = layer(state, jax.tree.map(itemgetter(k), stacked))
        outputs.append(output)
    return state, jax.tree.map(lambda *leaves: jnp.stack(leaves), *outputs)
