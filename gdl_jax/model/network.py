"""The unrolled network, equation (1) of "Gabor is Enough" (arXiv 2204.11146):

    zᵏ⁺¹ = ST(zᵏ − Aₖᵀ(mask ∘ Bₖzᵏ − y), τₖ₀ + σ·τₖ₁),    z⁰ = 0,    x̂ = Dzᴷ

Pictures are (C, N, H, W), centred and padded to the stride; codes are (M, N, H/s, W/s).
"""

from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.ad_checkpoint import checkpoint_name

from gdl_jax.model.architecture import Model, generate_filters
from gdl_jax.model.bands import in_bands
from gdl_jax.model.filterbank import analyse_phases, synthesise_phases
from gdl_jax.model.matmul import mix
from gdl_jax.model.observation import Observation
from gdl_jax.model.plan import Plan, make_plan
from gdl_jax.model.shrinkage import SAVED, gated_threshold, noise_seen, soft_threshold
from gdl_jax.model.taps import from_phases, to_phases
from gdl_jax.model.windows import local_mean

CONTEXT_WINDOW = 7  # codes


class Iterate(NamedTuple):
    """The codes after a layer, and the picture that the next synthesis bank makes of them."""

    codes: Array
    picture: Array


class _Planes(NamedTuple):
    """What a layer leaves on the code grid."""

    codes: Array  # with no subbands, unless they are asked for
    z: Array  # the codes as the next layer takes them
    context: Array


_State = tuple[_Planes, Array]  # with the phases of the picture
_Weights = tuple[Any, Array | None]  # one layer of a Model, and the noise that its filters see


def unroll(
    model: Model,
    seen: Observation,
    *,
    precision: str = "float32",
    scan: bool = True,
    with_codes: bool = False,
    every_layer: bool = False,
) -> Iterate:
    """Run the layers. The last picture is x̂. With `every_layer`, all K iterates are stacked."""
    model, count = generate_filters(model), seen.y.shape[1]
    plan = make_plan(model.architecture, seen.y, precision)
    run = partial(_layers, model, plan, precision, scan, with_codes, every_layer)
    if plan.pictures == count:
        return run(seen)
    numbers = jnp.arange(0, count, plan.pictures)[:, None] + jnp.arange(plan.pictures)
    groups = lax.map(lambda some: run(seen.pictures(some)), numbers)
    return jax.tree.map(
        lambda part: lax.collapse(jnp.moveaxis(part, 0, -4), -4, -2)[..., :count, :, :], groups
    )


def _layers(
    model: Model,
    plan: Plan,
    precision: str,
    scan: bool,
    with_codes: bool,
    every_layer: bool,
    seen: Observation,
) -> Iterate:
    architecture, (_, count, height, width) = model.architecture, seen.y.shape
    size, stride = architecture.size, architecture.stride
    rows, columns = height // stride, width // stride
    seen = seen.with_blank_rows(plan.rows - rows, stride)
    mask = jnp.ones_like(seen.y[:1, :1]) if seen.mask is None else seen.mask
    y, mask = (to_phases(pictures, size, stride) for pictures in (seen.y, mask))
    inside = jnp.ones((rows, columns), y.dtype) if seen.support is None else seen.support
    update = in_bands(partial(_update, precision, plan.blocks), plan.bands)

    def layer(state: _State, weights: _Weights) -> tuple[_State, Iterate | None]:
        planes, phases = state
        planes, phases = update(weights, planes, (seen.sigma, seen.support), y - mask * phases)
        planes = planes._replace(context=local_mean(planes.context, inside, CONTEXT_WINDOW))
        return (planes, phases), iterate(planes, phases) if every_layer else None

    def iterate(planes: _Planes, phases: Array) -> Iterate:
        return Iterate(planes.codes[:, :, :rows], from_phases(phases, size)[:, :, :height])

    # The backward pass keeps u and the small picture of each layer, and redoes only cheap steps.
    policy = jax.checkpoint_policies.save_only_these_names(SAVED)
    layer = jax.checkpoint(layer, policy=policy, prevent_cse=not scan)

    depths = (with_codes * architecture.subbands, architecture.subbands, architecture.context)
    zeros = (jnp.zeros((depth, count, plan.rows, columns), y.dtype) for depth in depths)
    start = _Planes(*zeros), jnp.zeros_like(y)
    exposure = (
        None
        if seen.correlation is None
        else noise_seen(jnp.asarray(model.analysis), seen.correlation)
    )
    last, history = (lax.scan if scan else _python_loop)(layer, start, (model, exposure))
    return history if every_layer else iterate(*last)


def _update(
    precision: str,
    blocks: bool,
    layer: _Weights,
    planes: _Planes,
    maps: tuple[Array, Array | None],
    residual: Array,
) -> _State:
    """One layer, on any run of code rows and the phases of the residual under them."""
    (weights, exposure), (kept, z, context), (sigma, support) = layer, planes, maps
    u = z + analyse_phases(weights.analysis, residual, precision, blocks)
    u = checkpoint_name(u if support is None else support * u, SAVED)
    tau = _threshold(weights, sigma, exposure)
    if weights.gate is None or weights.lateral is None:
        z = codes = soft_threshold(u, tau)
    else:
        codes, context = gated_threshold(u, context, tau, weights.gate, precision)
        z = mix(weights.lateral, codes, precision)
    stride = weights.architecture.stride
    phases = synthesise_phases(weights.synthesis, codes, stride, precision, blocks)
    return _Planes(codes[: len(kept)], z, context), phases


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
