"""Run `network.layer` K times, with fast operators on polyphase pictures.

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

from gdl_jax.model.architecture import Architecture
from gdl_jax.model.network import Codes, Observation, Operators, Weights, layer
from gdl_jax.model.parameters import Model, generate_filters
from gdl_jax.model.schedule.bands import in_bands
from gdl_jax.model.schedule.batch import Batch
from gdl_jax.model.schedule.filterbank import analyse_phases, synthesise_phases
from gdl_jax.model.schedule.half_turns import mix_subbands
from gdl_jax.model.schedule.matmul import mix
from gdl_jax.model.schedule.plan import Plan, make_plan
from gdl_jax.model.schedule.polyphase import from_phases, pad_rows, to_phases
from gdl_jax.model.shrinkage import shrinkage_of
from gdl_jax.model.thresholds import noise_gain

_SAVED = "saved for the backward pass"
_State = tuple[Codes, Array]


class Iterate(NamedTuple):
    """The codes after a layer, and the picture that the next synthesis bank makes of them."""

    codes: Array
    picture: Array


class Options(NamedTuple):
    precision: str = "float32"
    scan: bool = True  # or a Python loop
    with_codes: bool = False  # or leave them out of the result, which saves memory
    every_layer: bool = False  # stack all K iterates
    operator: Callable[[Array], Array] | None = None  # on each Bz, where the mask would be
    one_core: bool = False  # the caller keeps the others busy


def unroll(model: Model, batch: Batch, options: Options) -> Iterate:
    """The last picture is x̂."""
    filters, count = generate_filters(model), batch.y.shape[1]
    plan = make_plan(model.architecture, batch.y, options.precision, options.one_core)
    run = partial(_layers, filters, plan, options)
    if plan.pictures == count:
        return run(batch)
    numbers = jnp.arange(0, count, plan.pictures)[:, None] + jnp.arange(plan.pictures)
    groups = lax.map(lambda some: run(batch.pictures(some)), numbers)
    return jax.tree.map(
        lambda part: lax.collapse(jnp.moveaxis(part, 0, -4), -4, -2)[..., :count, :, :], groups
    )


def _layers(filters: Model, plan: Plan, options: Options, batch: Batch) -> Iterate:
    architecture, (_, count, height, width) = filters.architecture, batch.y.shape
    size, stride, subbands = architecture.size, architecture.stride, architecture.subbands
    rows, columns = height // stride, width // stride
    batch = batch.with_blank_rows(plan.rows - rows, stride)
    mask = jnp.ones_like(batch.y[:1, :1]) if batch.mask is None else batch.mask
    y, mask = (to_phases(pictures, size, stride) for pictures in (batch.y, mask))
    inside = jnp.ones((rows, columns), y.dtype) if batch.support is None else batch.support
    used = rows if batch.support is None else batch.support.any(1).sum()
    step = in_bands(partial(_step, architecture, plan, options), plan.bands, used)

    def advance(state: _State, weights: Weights) -> tuple[_State, Iterate | None]:
        codes, phases = step(
            weights, (batch.sigma, batch.support), (y, mask, seen(state[1])), state[0]
        )
        codes = codes._replace(context=shrinkage_of(architecture).spread(codes.context, inside))
        return (codes, phases), iterate(codes, phases) if options.every_layer else None

    def seen(phases: Array) -> Array:
        if options.operator is None:
            return phases
        pictures = options.operator(from_phases(phases, size)[:, :, :height])
        return to_phases(pad_rows(pictures, (plan.rows - rows) * stride), size, stride)

    def iterate(codes: Codes, phases: Array) -> Iterate:
        return Iterate(codes.sparse[:, :, :rows], from_phases(phases, size)[:, :, :height])

    # The backward pass keeps u and the small picture of each layer, and redoes only cheap steps.
    policy = jax.checkpoint_policies.save_only_these_names(_SAVED)
    advance = jax.checkpoint(advance, policy=policy, prevent_cse=not options.scan)

    depths = (options.with_codes * subbands, subbands, architecture.context)
    zeros = Codes(*(jnp.zeros((depth, count, plan.rows, columns), y.dtype) for depth in depths))
    loop = lax.scan if options.scan else _python_loop
    last, history = loop(advance, (zeros, jnp.zeros_like(y)), _stacked(filters, batch))
    return history if options.every_layer else iterate(*last)


def _step(
    architecture: Architecture,
    plan: Plan,
    options: Options,
    weights: Weights,
    maps: tuple[Array, Array | None],
    pictures: tuple[Array, ...],
    codes: Codes,
) -> _State:
    """The layer, on any band of code rows and the pictures under them."""
    (sigma, support), (y, mask, picture) = maps, pictures
    fast: dict[str, Any] = {"precision": options.precision, "method": plan.banks}
    product = mix_subbands if plan.paired_mixes else mix

    def saved_mix(matrix: Array, maps: Array) -> Array:
        # Fused with the flattening of the maps, the step that made them may not be vectorised.
        maps = lax.optimization_barrier(maps) if options.one_core else maps
        return checkpoint_name(product(matrix, maps, options.precision), _SAVED)

    def shrink(weights: dict[str, Array], u: Array, tau: Array, context: Array) -> Codes:
        u = checkpoint_name(u if support is None else support * u, _SAVED)
        return shrinkage_of(architecture).shrink(saved_mix, weights, u, tau, context)

    synthesise = partial(synthesise_phases, stride=architecture.stride, **fast)
    operators = Operators(partial(analyse_phases, **fast), synthesise, shrink)
    new, picture = layer(operators, weights, Observation(y, mask, sigma), codes, picture)
    return new._replace(sparse=new.sparse[: len(codes.sparse)]), picture


def _stacked(filters: Model, batch: Batch) -> Weights:
    """Every layer's weights, with thresholds that broadcast against its codes."""
    analysis, synthesis = jnp.asarray(filters.analysis), jnp.asarray(filters.synthesis)
    if batch.transposed is not None:
        analysis, synthesis = (jnp.where(batch.transposed, b.mT, b) for b in (analysis, synthesis))
    absent = jnp.zeros((len(analysis), 1), analysis.dtype)
    tau0, tau1 = (absent if tau is None else tau for tau in (filters.tau0, filters.tau1))
    white = jnp.ones((*analysis.shape[:2], 1), analysis.dtype)
    gain = white if batch.correlation is None else noise_gain(analysis, batch.correlation)
    shrinkage, gain = shrinkage_of(filters.architecture).for_spectrum(filters.shrinkage, gain)
    tau0, tau1 = tau0[..., None, None, None], (tau1[..., None] * gain)[..., None, None]
    return Weights(analysis, synthesis, tau0, tau1, shrinkage)


def _python_loop(advance: Callable, state: _State, stacked: Weights) -> tuple[_State, Any]:
    """What `lax.scan` computes, as one copy of the layer for each set of weights."""
    outputs = []
    for k in range(len(stacked.analysis)):
        state, output = advance(state, jax.tree.map(itemgetter(k), stacked))
        outputs.append(output)
    return state, jax.tree.map(lambda *leaves: jnp.stack(leaves), *outputs)
