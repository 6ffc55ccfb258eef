"""The jitted training step and validation pass, on any mesh."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax
from jax.sharding import Mesh, PartitionSpec

from gdl_jax.data.pool import Pool
from gdl_jax.model.parameters import Model, generate_filters
from gdl_jax.training.batches import Sample, draw_sample
from gdl_jax.training.config import Config
from gdl_jax.training.devices import AXIS
from gdl_jax.training.losses import restore, sample_weights, squared_errors
from gdl_jax.training.optimizer import Rates, update

# A core takes this many pixels at a time, so that their codes stay in its cache.
_CPU_PIXELS = 72 * 72
_SHOWN = 4


class State(NamedTuple):
    model: Model
    moments: optax.OptState
    error: Array  # mean squared errors, summed over the steps since the last log line


def _batch_sum(
    config: Config, mesh: Mesh, function: Callable[[Model, Sample, Array], Any]
) -> Callable[[Model, Pool, Array], Any]:
    """Sum `function(model, samples, numbers)` over a batch that the devices draw between them."""
    batch, crop = config.data.batch, config.data.crop
    each = -(-batch // mesh.size)
    most = max(1, _CPU_PIXELS // crop**2) if jax.default_backend() == "cpu" else each
    at_once = max(count for count in range(1, most + 1) if each % count == 0)

    def on_device(model: Model, pool: Pool, key: Array) -> Any:
        def part(numbers: Array) -> Any:
            keys = jax.vmap(partial(jax.random.fold_in, key))(numbers)
            return function(model, jax.vmap(partial(draw_sample, config, pool))(keys), numbers)

        numbers = (lax.axis_index(AXIS) * each + jnp.arange(each)).reshape(-1, at_once)
        if len(numbers) == 1:
            return lax.psum(part(numbers[0]), AXIS)
        zero = optax.tree.zeros_like(jax.eval_shape(part, numbers[0]))
        total, _ = lax.scan(
            lambda so_far, n: (optax.tree.add(so_far, part(n)), None), zero, numbers
        )
        return lax.psum(total, AXIS)

    whole = PartitionSpec()
    return jax.shard_map(on_device, mesh=mesh, in_specs=whole, out_specs=whole, check_vma=False)


def _shares(config: Config, numbers: Array) -> Array:
    """Where the devices do not divide the batch, the surplus samples count for nothing."""
    return (numbers < config.data.batch) / config.data.batch


def make_step(
    config: Config, mesh: Mesh, rates: Rates, teacher: Model | None = None
) -> jax.stages.Wrapped:
    """`step(state, pool, number, attempt, rate)`. Its crops and noise follow from the counters."""
    teacher = teacher and jax.device_get(generate_filters(teacher))

    def loss(filters: Model, samples: Sample, numbers: Array) -> tuple[Array, Array]:
        if teacher:
            taught = restore(config, teacher, samples)
            target = optax.incremental_update(taught, samples.clean, config.teacher_share)
            samples = samples._replace(clean=target)
        errors, restored = squared_errors(config, filters, samples)
        own, shares = config.custom.loss, _shares(config, numbers)
        losses = jax.vmap(own)(restored, samples.clean) if own else errors
        return (shares * losses * sample_weights(config, samples)).sum(), (shares * errors).sum()

    batch_gradient = _batch_sum(config, mesh, jax.grad(loss, has_aux=True))

    @partial(jax.jit, donate_argnums=0)
    def step(state: State, pool: Pool, number: Array, attempt: Array, rate: Array) -> State:
        key = jax.random.fold_in(jax.random.fold_in(jax.random.key(config.seed), attempt), number)
        # Filters are generated, and differentiated, once a step and not once a crop.
        filters, to_parameters = jax.vjp(generate_filters, state.model)
        gradient, error = batch_gradient(filters, pool, key)
        model, moments = update(
            config,
            state.model,
            state.moments,
            to_parameters(gradient)[0],
            rates,
            rate,
        )
        return State(model, moments, state.error + error)

    return step


def make_validation(config: Config, mesh: Mesh) -> Callable[[Model, Pool], tuple[Array, Array]]:
    """`validate(model, pool)`: a fixed batch's mean squared error after and before, and a picture.

    The picture has a row for each of the first samples: noisy, denoised and, where known, clean.
    """

    def look(filters: Model, samples: Sample, numbers: Array) -> tuple[Array, Array]:
        errors, restored = squared_errors(config, filters, samples)
        noisy = samples.noisy if samples.mask is None else samples.noisy * samples.mask
        rows = jnp.concatenate([noisy, restored, *jax.tree.leaves(samples.clean)], axis=2)
        shown = jnp.zeros((_SHOWN, *rows.shape[1:])).at[numbers].set(rows, mode="drop")
        given = (
            samples.sigma**2
            if samples.clean is None
            else ((noisy - samples.clean) ** 2).mean((1, 2, 3))
        )
        return (_shares(config, numbers) * jnp.stack([errors, given])).sum(1), lax.collapse(
            shown, 0, 2
        )

    batch_look = _batch_sum(config, mesh, look)
    return jax.jit(lambda model, pool: batch_look(generate_filters(model), pool, jax.random.key(0)))
