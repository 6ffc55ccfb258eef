"""A small network that tells noise from texture, trained on simulated noise.

Noise has one spectrum wherever the brightness is the same, and texture does not. So the network
compares blocks, attends to those that agree, and gives each band's variance and each brightness's
gain. It sees one opponent channel at a time, beside another for context.
"""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.nn import relu

from gdl_jax.noise.blocks import BANDS, FINE, KNOTS, Blocks

Weights = Mapping[str, Array]
_SPECTRUM = BANDS + 12
_WIDTH, _HEADS, _HEAD_WIDTH = 48, 3, 160
LAYERS = {
    "embed": (2 * _SPECTRUM + 8, _WIDTH),
    "compare": (2 * _WIDTH, _WIDTH),
    "refine": (_WIDTH, _WIDTH),
    "attend": (_WIDTH, _HEADS + 3),
    "pool": (_HEADS * (_WIDTH + BANDS) + 3 * KNOTS, _HEAD_WIDTH),
    "think": (_HEAD_WIDTH, _HEAD_WIDTH),
    "answer": (_HEAD_WIDTH, 2 * BANDS + KNOTS + 3),
}


def inputs(blocks: Blocks) -> np.ndarray:
    """(C, N, features). Colour axes are paired with brightness, and brightness with colour."""
    channels, count, _ = blocks.spectra.shape
    partners = [1, 0, 0] if channels == 3 else [0]
    level = np.log(blocks.unit[partners] / blocks.unit) / 4
    kinds = np.stack([np.arange(channels) > 0, np.full(channels, channels == 3), level], axis=1)
    parts = [
        blocks.spectra,
        blocks.spectra[partners] * (channels == 3),
        np.broadcast_to(blocks.context, (channels, *blocks.context.shape)),
        np.broadcast_to(kinds[:, None], (channels, count, 3)),
    ]
    return np.concatenate(parts, axis=-1, dtype=np.float32)


def knot_weights(features: Array) -> Array:
    """(..., N, KNOTS): how each block's brightness interpolates between the knots."""
    brightness = features[..., 2 * _SPECTRUM, None]
    return relu(1 - jnp.abs(brightness * (KNOTS - 1) - jnp.arange(KNOTS)))


class Prediction(NamedTuple):
    variance: Array  # by band, over the channel's unit
    gain: Array  # of that variance, by knot; its mean over the blocks is 1
    odds: Array  # log odds that the noise is white, and that it is even


def predict(weights: Weights, features: Array) -> Prediction:
    """The noise in one channel, from its (N, features)."""
    bands, knots = features[:, :BANDS], knot_weights(features)
    blocks = _compare_blocks(weights, features)

    # Pool the blocks that look like noise: over the whole picture, and at each brightness.
    scores = _dense(weights["attend"], blocks)
    attention = jax.nn.softmax(scores[:, :_HEADS], axis=0).T
    shown = attention @ bands
    trust = knots * jax.nn.softmax(scores[:, _HEADS])[:, None]
    mass = trust.sum(0)
    levels = jnp.stack([scores[:, -1], scores[:, -2] + bands[:, FINE:].mean(1)])
    parts = [attention @ blocks, 0.4 * shown, levels @ trust / (mass + 1e-3), jnp.sqrt(mass + 1e-6)]

    summary = relu(_dense(weights["pool"], jnp.concatenate([part.ravel() for part in parts])))
    summary += relu(_dense(weights["think"], summary))
    answer = _dense(weights["answer"], summary)
    offset, reliance, gain, level, odds = jnp.split(answer, np.cumsum([BANDS, BANDS, KNOTS, 1]))
    # Each band leans between what the trusted blocks show there and their level of fine detail.
    fine = shown[0, FINE:].mean()
    log_variance = fine + jax.nn.sigmoid(reliance) * (shown[0] - fine) + offset + level
    gain = jax.nn.softmax(gain)
    return Prediction(jnp.exp(jnp.minimum(log_variance, 12)), gain / (knots @ gain).mean(), odds)


def _compare_blocks(weights: Weights, features: Array) -> Array:
    """Describe each block, in the light of a weighted mean of all of them."""
    scale = jnp.where(jnp.arange(features.shape[1]) < 2 * _SPECTRUM, 0.4, 1)
    blocks = relu(_dense(weights["embed"], scale * features))
    typical = jax.nn.softmax(2 * blocks[:, 0]) @ blocks
    own, shared = jnp.split(weights["compare"], [1 + _WIDTH])
    blocks += relu(_dense(own, blocks) + typical @ shared)
    return blocks + relu(_dense(weights["refine"], blocks))


def _dense(layer: Array, x: Array) -> Array:
    """The first row of a layer is its bias."""
    return jnp.matmul(x, layer[1:], precision="highest") + layer[0]
