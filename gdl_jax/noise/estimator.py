"""A small network that finds the power spectrum of stabilised noise, trained on simulated noise.

Such noise has one spectrum everywhere, and texture does not. So the network compares blocks,
attends to those that agree, and gives each band's variance. It sees one opponent channel at a time,
beside another for context.
"""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.nn import relu

from gdl_jax.noise.features import BANDS, CONTEXT, ENERGIES, FINE, Features

Weights = Mapping[str, Array]
_WIDTH, _HEADS, _HEAD_WIDTH = 48, 3, 192
LAYERS = {
    "embed": (2 * ENERGIES + CONTEXT + 3, _WIDTH),
    "compare": (3 * _WIDTH, _WIDTH),
    "refine": (_WIDTH, _WIDTH),
    "attend": (_WIDTH, _HEADS),
    "pool": ((_HEADS + 1) * (_WIDTH + BANDS), _HEAD_WIDTH),
    "think": (_HEAD_WIDTH, _HEAD_WIDTH),
    "answer": (_HEAD_WIDTH, 2 * BANDS + 2),
}


def inputs(features: Features) -> np.ndarray:
    """(C, N, inputs). Colour axes are paired with brightness, and brightness with colour."""
    channels, count, _ = features.energies.shape
    spectra = np.log(features.energies + 1e-4).clip(max=12)
    partners = [1, 0, 0] if channels == 3 else [0]
    level = np.log(features.unit[partners] / features.unit) / 4
    kinds = np.stack([np.arange(channels) > 0, np.full(channels, channels == 3), level], axis=1)
    parts = [
        spectra,
        spectra[partners] * (channels == 3),
        np.broadcast_to(features.context, (channels, *features.context.shape)),
        np.broadcast_to(kinds[:, None], (channels, count, 3)),
    ]
    return np.concatenate(parts, axis=-1, dtype=np.float32)


class Prediction(NamedTuple):
    variance: Array  # by band, over the channel's unit
    white: Array  # log odds


@jax.default_matmul_precision("highest")
def predict(weights: Weights, inputs: Array) -> Prediction:
    """The noise in one channel, from its (N, inputs)."""
    bands, blocks = inputs[:, :BANDS], _compare_blocks(weights, inputs)

    # Pool the blocks that look like noise, and all of them.
    scores = jnp.pad(_dense(weights["attend"], blocks), [(0, 0), (0, 1)])
    attention = jax.nn.softmax(scores, axis=0).T
    shown = attention @ bands
    pooled = jnp.concatenate([attention @ blocks, 0.4 * shown], axis=1)

    summary = relu(_dense(weights["pool"], pooled.ravel()))
    summary += relu(_dense(weights["think"], summary))
    answer = _dense(weights["answer"], summary)
    offset, reliance, level, white = jnp.split(answer, np.cumsum([BANDS, BANDS, 1]))
    # Each band leans between what the trusted blocks show there and their level of fine detail.
    fine = shown[0, FINE:].mean()
    log_variance = fine + jax.nn.sigmoid(reliance) * (shown[0] - fine) + offset + level
    return Prediction(jnp.exp(jnp.minimum(log_variance, 12)), white[0])


def _compare_blocks(weights: Weights, inputs: Array) -> Array:
    """Describe each block, in the light of a weighted and a plain mean of all of them."""
    scale = jnp.where(jnp.arange(inputs.shape[1]) < 2 * ENERGIES, 0.4, 1)
    blocks = relu(_dense(weights["embed"], scale * inputs))
    typical = jnp.concatenate([jax.nn.softmax(2 * blocks[:, 0]) @ blocks, blocks.mean(0)])
    own, shared = jnp.split(weights["compare"], [1 + _WIDTH])
    blocks += relu(_dense(own, blocks) + typical @ shared)
    return blocks + relu(_dense(weights["refine"], blocks))


def _dense(layer: Array, x: Array) -> Array:
    """The first row of a layer is its bias."""
    return x @ layer[1:] + layer[0]
