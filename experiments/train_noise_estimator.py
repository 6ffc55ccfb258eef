"""Train the blind noise estimator on simulated noise over BSD432.

python -m experiments.train_noise_estimator -o gdl_jax/noise/estimator.npz
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from PIL import Image
from tqdm import trange

from experiments.noise_scenes import Examples, simulate
from gdl_jax.data.named import named_files
from gdl_jax.noise import blocks, estimator

_BATCH = 32
# Which quantile of the plausible noise to answer. White noise can be measured, and falls short in
# doubt. Correlated noise partly passes for picture, so the same caution would leave much of it in.
_WHITE_QUANTILE, _CORRELATED_QUANTILE = 0.45, 0.68


def make_examples(count: int) -> Examples:
    photos = [Image.open(file).convert("RGB") for file in named_files("bsd432", "$GDL_DATA")]
    rng = np.random.default_rng(0)
    made = (
        simulate(rng, photos[i % len(photos)])
        for i in trange(count, desc="Simulating", mininterval=10)
    )
    return Examples(*map(np.concatenate, zip(*filter(None, made), strict=True)))


def example_loss(weights: dict[str, Array], example: Examples) -> Array:
    """How far the estimate is from the true noise: overall, by band and by brightness."""
    features, energies = jnp.float32(example.features), jnp.float32(example.energies)
    variance, gain, odds = estimator.predict(weights, features)
    knots = estimator.knot_weights(features)
    estimate = (knots @ gain)[:, None] * variance
    quantile = jnp.where(example.labels[0], _WHITE_QUANTILE, _CORRELATED_QUANTILE)

    def miss(summarise: Callable[[Array], Array]) -> Array:
        found, true = summarise(estimate), summarise(energies)
        over = jax.nn.relu(jnp.log((found + example.faint) / (true + example.faint)))
        # With no floor under the estimate, so that one that has collapsed to 0 is pulled back.
        under = jax.nn.relu(jnp.log(true + 1e-20) - jnp.log(found + 1e-20))
        return (1 - quantile) * over + quantile * under * true / (true + example.faint)

    mass = knots.sum(0)
    by_band = miss(lambda v: v.mean(0)) @ (blocks.BAND_SHARES + 1 / blocks.BANDS) / 2
    by_knot = miss(lambda v: knots.T @ v @ blocks.BAND_SHARES / (mass + 1e-6))
    overall = miss(lambda v: v.mean(0) @ blocks.BAND_SHARES)
    kinds = optax.sigmoid_binary_cross_entropy(odds, example.labels).sum()
    # Published comparisons use white, even noise, where a few percent of σ is measurable.
    weight = 1 + example.labels.prod()
    return (
        weight * (by_band + 0.5 * by_knot @ jnp.sqrt(mass) / jnp.sqrt(mass).sum() + 0.5 * overall)
        + 0.05 * kinds
    )


def fit(examples: Examples, steps: int) -> dict[str, Array]:
    rng = np.random.default_rng(0)
    weights = {
        name: jnp.float32(
            rng.normal(size=(inputs + 1, outputs)) * (0.01 if name == "answer" else inputs**-0.5)
        )
        for name, (inputs, outputs) in estimator.LAYERS.items()
    }
    rate = optax.warmup_cosine_decay_schedule(0, 3e-3, steps // 30, steps)
    optimizer = optax.chain(
        optax.clip_by_global_norm(1.0), optax.adamw(rate, b2=0.99, weight_decay=0.03)
    )

    @jax.jit
    def loss(weights: dict[str, Array], batch: Examples) -> Array:
        return jax.vmap(example_loss, (None, 0))(weights, batch).mean()

    @jax.jit
    def step(weights: dict[str, Array], state: optax.OptState, batch: Examples) -> tuple:
        value, gradient = jax.value_and_grad(loss)(weights, batch)
        updates, state = optimizer.update(gradient, state, weights)
        return optax.apply_updates(weights, updates), state, value

    held_out = Examples(*(array[:1024] for array in examples))
    state, recent = optimizer.init(weights), []
    for number in range(1, steps + 1):
        chosen = rng.integers(1024, len(examples.faint), _BATCH)
        weights, state, value = step(
            weights, state, Examples(*(array[chosen] for array in examples))
        )
        recent.append(float(value))
        if number % (steps // 10) == 0:
            trained, held = np.mean(recent[-500:]), loss(weights, held_out)
            print(f"step {number}: loss {trained:.4f}, held out {held:.4f}", flush=True)
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--pictures", type=int, default=36_000)
    parser.add_argument("--steps", type=int, default=30_000)
    arguments = parser.parse_args()
    weights = fit(make_examples(arguments.pictures), arguments.steps)
    np.savez(arguments.output, allow_pickle=False, **weights)


if __name__ == "__main__":
    main()
