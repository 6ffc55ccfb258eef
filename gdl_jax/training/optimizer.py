"""Adam or SOAP, with a rate for each kind of parameter, and its schedule."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, lax

from gdl_jax.model.gabor import GaborParams
from gdl_jax.model.leaves import from_named_leaves, named_leaves
from gdl_jax.model.parameters import Model, generate_filters, project
from gdl_jax.model.shrinkage import shrinkage_of
from gdl_jax.training.config import Config, Optimizer
from gdl_jax.training.soap import scale_by_soap

_WARM_UP = 0.03
Rates = dict[str, float]  # by the names of a model's leaves


def learning_rates(options: Optimizer, fresh: Model) -> Rates:
    """A rate for each leaf, in proportion to its size in the untrained model."""
    if options.rates == "uniform":
        return dict.fromkeys(named_leaves(fresh), options.rate)
    dictionary = np.asarray(generate_filters(fresh).synthesis)[-1]
    norm = float(np.sqrt((dictionary**2).sum((1, 2, 3))).mean())
    banks: Any = 0.01 * norm / dictionary[0].size ** 0.5
    if isinstance(fresh.synthesis, GaborParams):
        amplitude = float(np.sqrt((np.asarray(fresh.synthesis.alpha)[-1, ..., 0] ** 2).mean()))
        banks = GaborParams(alpha=0.005 * amplitude, a=0.003, omega=0.006, psi=0.012)
    tau1 = 0.016 * norm
    rates = named_leaves({"analysis": banks, "synthesis": banks})
    rates |= {"tau0": tau1 * 25 / 255, "tau1": tau1, **shrinkage_of(fresh.architecture).rates}
    return {name: rates[name] * options.rate for name in named_leaves(fresh)}


def schedule(options: Optimizer, step: int, progress: float) -> float:
    """The share of the full rate to use, `progress` of the way through the run."""
    if options.schedule == "staircase":
        return 0.95 ** (step // 2150)
    return max(0.0, min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP)))


def _adam(options: Optimizer) -> optax.GradientTransformation:
    return optax.scale_by_adam(b2=options.beta2)


def initial_moments(config: Config, model: Model) -> optax.OptState:
    if config.custom.optimizer:
        return config.custom.optimizer.init(model)
    options = config.optimizer
    plain = _adam(options).init(model)
    if options.method == "adam":
        return plain
    return plain, scale_by_soap(options.beta2).init(_matrices(model))


def update(
    config: Config,
    model: Model,
    moments: Any,
    gradient: Model,
    rates: Rates,
    share: Array,
) -> tuple[Model, optax.OptState]:
    """One projected step, at a share of the full rates."""
    options = config.optimizer
    if options.clip is not None:
        gradient, _ = optax.clip_by_global_norm(options.clip).update(gradient, optax.EmptyState())
    if config.custom.optimizer:
        change, moments = config.custom.optimizer.update(gradient, moments, model)
        return project(optax.tree.add_scale(model, share, change)), moments
    if options.method == "adam":
        direction, moments = _adam(options).update(gradient, moments)
    else:
        # Constrained weights keep Adam's step, since clamping at 0 would bias a rotated one.
        direction, plain = _adam(options).update(gradient, moments[0])
        comparable = _matrices(_scaled(gradient, rates, 1))
        steps, rotated = scale_by_soap(options.beta2).update(comparable, moments[1])
        direction, moments = _with_matrices(direction, steps), (plain, rotated)
    return project(optax.tree.sub(model, _scaled(direction, rates, share))), moments


def _scaled(weights: Model, rates: Rates, share: Array | float) -> Model:
    leaves = [share * rates[name] * leaf for name, leaf in named_leaves(weights).items()]
    return jax.tree.unflatten(jax.tree.structure(weights), leaves)


def _matrices(model: Model) -> dict[str, Array]:
    """Each layer's banks and unconstrained shrinkage weights, with a row for each subband."""
    names = ("analysis", "synthesis", *shrinkage_of(model.architecture).unconstrained)
    parts = {name: getattr(model, name) for name in names}
    return {
        name: jnp.concatenate([lax.collapse(leaf, 2) for leaf in jax.tree.leaves(part)], axis=2)
        for name, part in parts.items()
    }


def _with_matrices(model: Model, matrices: Any) -> Model:
    """The inverse of `_matrices`, which only rearranges, and so is its transpose."""
    rearranged = jax.linear_transpose(_matrices, model)(matrices)[0]
    leaves = {
        name: leaf
        for name, leaf in named_leaves(rearranged).items()
        if name.partition("/")[0] in matrices
    }
    return from_named_leaves(model, named_leaves(model) | leaves)
