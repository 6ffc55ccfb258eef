"""Adam with a rate for each kind of parameter, and its schedule."""

from dataclasses import replace

import jax
import numpy as np
import optax

from gdl_jax.model.architecture import Model, assemble, generate_filters, project
from gdl_jax.model.gabor import GaborParams
from gdl_jax.training.config import Optimizer

_WARM_UP = 0.03


def learning_rates(options: Optimizer, fresh: Model) -> Model:
    """A rate for each leaf, in proportion to its size in the untrained model."""
    if options.rates == "uniform":
        return jax.tree.map(lambda _: options.rate, fresh)
    dictionary = np.asarray(jax.jit(generate_filters)(fresh).synthesis)[-1]
    norm = float(np.sqrt((dictionary**2).sum((1, 2, 3))).mean())
    banks = 0.01 * norm / dictionary[0].size ** 0.5
    if isinstance(fresh.synthesis, GaborParams):
        amplitude = float(np.sqrt((np.asarray(fresh.synthesis.alpha)[-1, ..., 0] ** 2).mean()))
        banks = GaborParams(alpha=0.005 * amplitude, a=0.003, omega=0.006, psi=0.012)
    tau1 = 0.016 * norm
    untied = replace(fresh.architecture, tied=())
    rates = assemble(untied, banks, banks, tau1 * 25 / 255, tau1, gate=0.002, lateral=0.0015)
    return jax.tree.map(
        lambda rate: rate * options.rate, replace(rates, architecture=fresh.architecture)
    )


def schedule(options: Optimizer, step: int, progress: float) -> float:
    """The share of the full rate to use, `progress` of the way through the run."""
    if options.schedule == "staircase":
        return 0.95 ** (step // 2150)
    return max(0.0, min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP)))


def adam(options: Optimizer) -> optax.GradientTransformation:
    return optax.scale_by_adam(b2=options.beta2)


def update(
    options: Optimizer, model: Model, moments: optax.OptState, gradient: Model, rates: Model
) -> tuple[Model, optax.OptState]:
    """One projected Adam step."""
    if options.clip is not None:
        gradient, _ = optax.clip_by_global_norm(options.clip).update(gradient, optax.EmptyState())
    direction, moments = adam(options).update(gradient, moments)
    moved = jax.tree.map(lambda weight, rate, way: weight - rate * way, model, rates, direction)
    return project(moved), moments
