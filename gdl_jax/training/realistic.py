"""Crops as `denoise` shows them to the network when the picture is a microscope's or a camera's.

They are often soft or dark, and stabilised. Their noise is of many kinds, and is described with
the errors of an estimate.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from gdl_jax.model.colour import colour_basis
from gdl_jax.model.windows import local_mean
from gdl_jax.noise import jpeg, simulate
from gdl_jax.noise.blocks import dct_matrix
from gdl_jax.noise.dice import Dice
from gdl_jax.noise.spectrum import correlation_of, measured_correlation

# The share of crops, by the model's channels. Most real gray pictures come from microscopes.
_DARK, _COUNTED, _DEVELOPED = {1: 0.4, 3: 0.08}, {1: 0.35, 3: 0.08}, {1: 0.65, 3: 0.85}
_COARSEST = 12 / 255  # the σ past which JPEG's steps no longer grow with it


class Spoilt(NamedTuple):
    noisy: Array  # (crop, crop, C)
    clean: Array
    sigma: Array  # (crop, crop)
    correlation: Array
    mean: Array  # of the whole picture
    weight: Array  # on the squared error, which soft and dark crops have less of


def spoil(
    dice: Dice, clean: Array, mean: Array, sigma: Array, enlarge: float, reach: int
) -> Spoilt:
    size, _, channels = clean.shape
    dark, counted = dice.chance(_DARK[channels]), dice.chance(_COUNTED[channels])
    zoom = enlarge ** jnp.maximum(0, dice.uniform(-0.3, 1))
    clean = _enlarged(clean, zoom)
    clean = jnp.where(dark, _dark_field(dice, clean), clean)
    clean = _blurred(clean, zoom * jnp.maximum(0, dice.uniform(-1, 1) + 0.6 * dark))
    mean = jnp.where(dark, clean.mean() * dice.uniform(0, 2), mean)

    white = dice.normal_field(*clean.shape)
    white *= jnp.abs(white) ** jnp.maximum(0, dice.uniform(-1.5, 0.6))  # heavy tails
    clean, mean, sigma, white = jax.tree.map(
        lambda *either: jnp.where(counted, *either),
        _as_counts(dice, clean, mean),
        (clean, mean, sigma, white / white.std()),
    )
    shaped = dice.chance(jnp.where(counted, 0.3, 0.8))
    shaping = jnp.where(shaped, _shaping(dice, size, channels), jnp.eye(channels))
    # Correlated noise hides far more of a picture than white noise of the same σ.
    sigma *= jnp.where(shaped, 0.4, 1) * _pattern(dice, clean)
    gain = jnp.where(shaped & ~counted, _unknown_gain(dice, clean, sigma), 1)
    noisy = clean + (sigma * gain)[..., None] * simulate.shape_noise(white, shaping)

    compressed = shaped & ~counted & dice.chance(0.45)
    noisy = jnp.where(compressed, _compressed(dice, noisy, sigma.mean()), noisy)
    error = simulate.random_tilt(dice, size, 0.15 * shaped)
    correlation = jnp.where(
        compressed,
        measured_correlation((noisy - clean) / (sigma[..., None] + 1e-12), reach),
        correlation_of(
            (shaping[..., None, :] * shaping[..., None, :, :]).sum(-1) * error**2, reach
        ),
    )
    sigma *= jnp.exp(dice.normal() * jnp.where(shaped, 0.12, 0.04))
    noisy, clean = _with_gaps(dice, jnp.stack([noisy, clean]))
    return Spoilt(noisy, clean, sigma, correlation, mean, zoom**0.4 * (1 + dark / 2))


def _enlarged(clean: Array, zoom: Array) -> Array:
    scale, shift = jnp.full(2, zoom), jnp.zeros(2)
    return jax.image.scale_and_translate(clean, clean.shape, (0, 1), scale, shift, "lanczos3")


def _blurred(picture: Array, width: Array) -> Array:
    """By a Gaussian of 0.7 · `width` pixels."""
    steps = np.arange(len(picture))
    weights = jax.nn.softmax(-(((steps[:, None] - steps) / (width + 0.01)) ** 2))
    return jnp.einsum("ia,jb,abc->ijc", weights, weights, picture, precision="highest")


def _dark_field(dice: Dice, clean: Array) -> Array:
    """The crop's brightest or darkest parts, glowing on black, at times among spots."""
    glow = (clean - clean.mean()) / (clean.std() + 0.01) * jnp.where(dice.chance(0.5), 1, -1)
    glow = (jax.nn.relu(glow - dice.uniform(-1.2, 1)) / 3).clip(max=1) ** dice.uniform(1, 1.7)
    rank = dice.uniform_field(*clean.shape[:2], 1) / dice.log_uniform(3e-4, 0.01)
    points = jnp.where((rank < 1) & dice.chance(0.4), 0.3 * 25 ** rank.clip(max=1), 0)
    spots = _blurred(points, dice.log_uniform(1.2, 3))
    return dice.log_uniform(0.001, 0.1) + (glow + spots) * dice.log_uniform(0.2, 1)


def _as_counts(dice: Dice, clean: Array, mean: Array) -> tuple[Array, ...]:
    """The crop and the picture's mean once stabilised, with white near 1; then σ and the noise."""
    peak = dice.log_uniform(0.5, 1500)
    stabilised, noise = simulate.stabilised_counts(dice, peak * jnp.maximum(clean, 0))
    white, black, whole, part = (
        2 * jnp.sqrt(peak * jnp.maximum(level, 0) + 3 / 8) for level in (1, 0, mean, clean.mean())
    )
    sigma = 1 / (white - black)
    return sigma * stabilised, sigma * (stabilised.mean() + whole - part), sigma, noise


def _shaping(dice: Dice, size: int, channels: int) -> Array:
    """A camera's, streaks, or the gentle slope either way that merging a stack's planes leaves."""
    streaks, tilt = simulate.random_streaks(dice, size), simulate.random_tilt(dice, size, 0.5)
    plain = jnp.where(dice.chance(0.4), streaks, tilt / jnp.sqrt(jnp.mean(tilt**2)))
    developed = simulate.random_shaping(dice, size, channels)
    return jnp.where(dice.chance(_DEVELOPED[channels]), developed, plain * jnp.eye(channels))


def _pattern(dice: Dice, clean: Array) -> Array:
    """A map of σ that the network is given: by place, by brightness, or even."""
    size, kind = len(clean), dice.uniform()
    logs = jax.image.resize(dice.normal_field(*[size // 10 + 1] * 2), (size, size), "linear")
    by_place = jnp.exp(logs * dice.uniform(0, 0.6))
    by_brightness = simulate.random_gain(dice, clean.mean(-1))
    return jnp.where(kind < 0.2, by_place, jnp.where(kind < 0.3, by_brightness, 1))


def _unknown_gain(dice: Dice, clean: Array, sigma: Array) -> Array:
    """What no estimate catches: a camera's noise reduction spares edges, and some of its tones."""
    brightness = clean.mean(-1)
    slope = local_mean(jnp.hypot(*jnp.gradient(brightness)), jnp.ones_like(brightness), 5)
    detail = slope / (slope + sigma * dice.log_uniform(0.5, 4) + 1e-12)
    gain = 1 + jnp.maximum(0, dice.uniform(-1.5, 2)) * detail
    gain *= simulate.random_gain(dice, brightness) ** dice.uniform(0, 0.8)
    return gain / jnp.sqrt(jnp.mean(gain**2))


def _compressed(dice: Dice, noisy: Array, sigma: Array) -> Array:
    """With its DCT blocks quantised as JPEG's are, in steps that may swallow the noise."""
    (size, _, channels), order, dct = noisy.shape, np.arange(jpeg.SIDE), dct_matrix(jpeg.SIDE)
    count, basis = size // jpeg.SIDE + 2, colour_basis(channels)
    pixels = np.arange(count * jpeg.SIDE)
    top, left = (dice.uniform(0, jpeg.SIDE).astype(int) for _ in range(2))
    padded = noisy[(pixels - top).clip(0, size - 1)][:, (pixels - left).clip(0, size - 1)]
    blocks = padded.reshape(count, jpeg.SIDE, count, jpeg.SIDE, channels)
    # Colour is stored at half size, so its fine detail goes first.
    rise = (order[:, None, None, None] + order[:, None]) ** 1.5 * np.r_[0.2, 1, 1][:channels]
    steps = (1 + rise) * (jnp.minimum(sigma, _COARSEST) * dice.log_uniform(0.15, 2) + 1e-12)
    exact = jnp.einsum("ua,vb,oc,iajbc->iujvo", dct, dct, basis, blocks, precision="highest")
    lost = steps * jnp.round(exact / steps) - exact
    lost = jnp.einsum("ua,vb,oc,iujvo->iajbc", dct, dct, basis, lost).reshape(padded.shape)
    return noisy + lost[top + pixels[:size]][:, left + pixels[:size]]


def _with_gaps(dice: Dice, crops: Array) -> Array:
    """At times with pixels that were missing, and are filled from those around them."""
    share = dice.log_uniform(0.005, 0.3) * dice.chance(0.08)
    present = dice.uniform_field(*crops.shape[1:3]) >= share
    planes = jnp.moveaxis(crops - crops.mean(), -1, 1)
    filled = jnp.moveaxis(local_mean(planes, present.astype(crops.dtype), 3), 1, -1)
    return jnp.where(present[..., None], crops, filled + crops.mean())
