"""Train the blind noise estimator on simulated noise over BSD432 and GB82.

python -m experiments.train_noise_estimator -o gdl_jax/noise/estimator.npz
"""

import argparse
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from PIL import Image
from tqdm import trange

from experiments.noise_examples import Examples, simulate
from gdl_jax.data.named import named_files
from gdl_jax.noise import estimator
from gdl_jax.noise.features import BAND_SHARES, BANDS

_BATCH = 32
_RISK_WEIGHT = 0.5
# Which quantile of the plausible noise to answer. White noise can be measured, and falls short in
# doubt. Correlated noise partly passes for picture, so the same caution would leave much of it in.
_WHITE_QUANTILE, _CORRELATED_QUANTILE = 0.47, 0.66


def make_examples(count: int) -> Examples:
    # GB82 is small, but shows what lossless photographs look like.
    files = named_files("bsd432", "$GDL_DATA") + 5 * named_files("gb82", "$GDL_DATA")
    photos = [Image.open(file).convert("RGB") for file in files]
    rng = np.random.default_rng(0)
    made = (
        simulate(rng, photos[i % len(photos)])
        for i in trange(count, desc="Simulating", mininterval=10)
    )
    # A curve that is fitted to a drawing's rounding errors can overflow the true variance.
    finite = (one for one in made if one and np.isfinite(one.variance).all())
    return Examples(*map(np.concatenate, zip(*finite, strict=True)))


def example_loss(weights: dict[str, Array], example: Examples) -> Array:
    """How far the estimate is from the true noise: by band, and overall."""
    variance, white = estimator.predict(weights, jnp.float32(example.inputs))
    quantile = jnp.where(example.white, _WHITE_QUANTILE, _CORRELATED_QUANTILE)

    def miss(found: Array, true: Any) -> Array:
        over = jax.nn.relu(jnp.log((found + 2 * example.faint) / (true + 2 * example.faint)))
        # With no floor under the estimate, so that one that has collapsed to 0 is pulled back.
        under = jax.nn.relu(jnp.log(true + 1e-20) - jnp.log(found + 1e-20))
        return (1 - quantile) * over + quantile * under * true / (true + example.faint)

    by_band = miss(variance, example.variance) @ (BAND_SHARES + 1 / BANDS) / 2
    overall = miss(variance @ BAND_SHARES, example.variance @ BAND_SHARES)
    kind = optax.sigmoid_binary_cross_entropy(white, example.white)
    # Published comparisons use white noise, where a few percent of σ is measurable.
    accuracy = (1 + 0.5 * example.white) * (by_band + 0.5 * overall)
    return accuracy + _RISK_WEIGHT * _risk(example, variance) + 0.05 * kind


def _risk(example: Examples, variance: Array) -> Array:
    """The log of the error that a Wiener filter makes with this estimate, over that with the truth.

    It decides cases of doubt: too high an estimate costs a soft picture little, and texture much.
    """
    energies = jnp.exp(jnp.float32(example.inputs[:, :BANDS]))
    mistaken = jnp.minimum(variance, energies) - jnp.minimum(example.variance, energies)
    excess = (mistaken**2 / energies).mean(0) @ BAND_SHARES
    return jnp.log1p(excess / (0.3 * example.variance @ BAND_SHARES + 2 * example.faint))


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
    parser.add_argument("--pictures", type=int, default=32_000)
    parser.add_argument("--steps", type=int, default=40_000)
    arguments = parser.parse_args()
    weights = fit(make_examples(arguments.pictures), arguments.steps)
    np.savez(arguments.output, **weights)  # type: ignore[arg-type]


if __name__ == "__main__":
    main()
