"""A small network that tells noise from texture, trained on simulated noise.

Noise has one spectrum wherever the brightness is the same, and texture does not. So the network
compares blocks, attends to those that agree, and gives each band's variance and each brightness's
gain. It sees one opponent channel at a time, beside another for context.
"""

from collections.abc import Mapping

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from gdl_jax.noise.blocks import BANDS, KNOTS, Blocks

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
    return jax.nn.relu(1 - jnp.abs(brightness * (KNOTS - 1) - jnp.arange(KNOTS)))


def predict(weights: Mapping[str, Array], features: Array) -> tuple[Array, Array, Array]:
    """From one channel's (N, features): the noise variance by band, over the channel's unit; its
    gain by knot, of mean 1 over the blocks; and the log odds that it is white, and even."""

    def dense(name: str, x: Array) -> Array:
        return jnp.matmul(x, weights[name][1:], precision="highest") + weights[name][0]

    relu = jax.nn.relu
    bands, knots = features[:, :BANDS], knot_weights(features)
    h = relu(
        dense("embed", features * jnp.where(jnp.arange(features.shape[1]) < 2 * _SPECTRUM, 0.4, 1))
    )
    first = jax.nn.softmax(2 * h[:, 0]) @ h
    h = h + relu(
        h @ weights["compare"][1 : 1 + _WIDTH]
        + first @ weights["compare"][1 + _WIDTH :]
        + weights["compare"][0]
    )
    h = h + relu(dense("refine", h))
    scores = dense("attend", h)
    attention = jax.nn.softmax(scores[:, :_HEADS], axis=0).T
    pooled_bands = attention @ bands
    trust = knots * jax.nn.softmax(scores[:, _HEADS])[:, None]
    mass = trust.sum(0)
    local = (
        jnp.stack([scores[:, -1], scores[:, -2] + bands[:, 14:].mean(1)]) @ trust / (mass + 1e-3)
    )
    summary = [
        (attention @ h).ravel(),
        0.4 * pooled_bands.ravel(),
        local.ravel(),
        jnp.sqrt(mass + 1e-6),
    ]
    g = relu(dense("pool", jnp.concatenate(summary)))
    g = g + relu(dense("think", g))
    offset, reliance, gain, (level, *odds) = jnp.split(
        dense("answer", g), np.cumsum([BANDS, BANDS, KNOTS])
    )
    # Each band leans between what the trusted blocks show there and their overall fine level.
    shown, fine = pooled_bands[0], pooled_bands[0, 14:].mean()
    variance = jnp.exp(
        jnp.minimum(fine + jax.nn.sigmoid(reliance) * (shown - fine) + offset + level, 12)
    )
    gain = jax.nn.softmax(gain)
    return variance, gain / (knots @ gain).mean(), jnp.stack(odds)
