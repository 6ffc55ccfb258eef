"""Crops and their noise, drawn on the device.

Each sample depends only on its own key, so a batch is the same on any number of devices.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from gdl_jax.data.pool import Pool
from gdl_jax.model.colour import bayer_mask
from gdl_jax.noise.simulate import random_gain, random_shaping, shape_noise
from gdl_jax.noise.spectrum import correlation_of
from gdl_jax.training.config import Config, Data, Noise


class Sample(NamedTuple):
    noisy: Array  # (crop, crop, C)
    clean: Array | None
    sigma: Array  # a scalar or a (crop, crop) map
    correlation: Array | None = None
    mask: Array | None = None
    mean: Array | None = None
    probe: Array | None = None  # SURE's random direction


def draw_sample(config: Config, pool: Pool, key: Array) -> Sample:
    """One training example."""
    picture_key, crop_key, noise_key = jax.random.split(key, 3)
    index = jax.random.randint(picture_key, (), 0, pool.count)
    crop = _cut(pool, index, crop_key, config.data.crop, config.data.symmetries)
    if config.data.halved:
        crop = _sometimes_halved(crop, pool, index, jax.random.fold_in(key, 3), config.data)
    reach = config.model.size - 1
    if config.supervision == "sure":
        sample = Sample(
            crop, None, pool.sigma[index], probe=jax.random.normal(noise_key, crop.shape)
        )
    elif config.supervision == "pairs":
        noisy, clean = jnp.split(crop, 2, axis=-1)
        sample = _measure_noise(noisy, clean, reach)
    else:
        sample = _add_noise(crop, config.noise, noise_key, reach)
    return sample._replace(
        mask=jnp.asarray(bayer_mask(*crop.shape[:2])) if config.noise.bayer else None,
        mean=pool.mean[index] if config.data.centre == "picture" else None,
    )


def _cut(pool: Pool, index: Array, key: Array, size: int, symmetries: int) -> Array:
    height, width = pool.height[index], pool.width[index]
    limits = jnp.stack([height - size + 1, width - size + 1, symmetries])
    top, left, symmetry = jax.random.randint(key, (3,), 0, limits)
    steps = jnp.arange(size)
    rows = (top + jnp.where(symmetry & 1, steps[::-1], steps)) * width
    columns = left + jnp.where(symmetry & 2, steps[::-1], steps)
    offsets = jnp.where(symmetry & 4, rows + columns[:, None], rows[:, None] + columns)
    return pool.low[index] + pool.step[index] * pool.pixels[pool.start[index] + offsets]


def _sometimes_halved(crop: Array, pool: Pool, index: Array, key: Array, data: Data) -> Array:
    choice_key, crop_key = jax.random.split(key)
    large = _cut(pool, index, crop_key, 2 * data.crop, data.symmetries)
    fits = jnp.minimum(pool.height[index], pool.width[index]) >= 2 * data.crop
    halved = large.reshape(data.crop, 2, data.crop, 2, -1).mean((1, 3))
    return jnp.where(fits & jax.random.bernoulli(choice_key, data.halved), halved, crop)


def _add_noise(clean: Array, noise: Noise, key: Array, reach: int) -> Sample:
    level_key, white_key, choice_key, shaping_key, gain_key = jax.random.split(key, 5)
    low, high = noise.sigma[0], noise.sigma[-1]
    sigma = (low + (high - low) * jax.random.uniform(level_key) ** noise.skew) / 255
    white = jax.random.normal(white_key, clean.shape)
    if not noise.realistic:
        return Sample(clean + sigma * white, clean, sigma)
    size, _, channels = clean.shape
    realistic, shaped, uneven = jax.random.bernoulli(
        choice_key, jnp.array([noise.realistic, 0.8, 0.6])
    )
    if noise.enlarge > 1:
        zoom = noise.enlarge ** jax.random.uniform(jax.random.fold_in(level_key, 1))
        scale, shift = jnp.full(2, zoom), jnp.zeros(2)
        enlarged = jax.image.scale_and_translate(
            clean, clean.shape, (0, 1), scale, shift, "lanczos3"
        )
        clean = jnp.where(realistic & shaped, enlarged, clean)
    shaping = jnp.where(
        realistic & shaped, random_shaping(shaping_key, size, channels), jnp.eye(channels)
    )
    gain = jnp.where(realistic & uneven, random_gain(gain_key, clean.mean(-1)), 1)
    # Correlated noise hides far more of a picture than white noise of the same σ.
    sigma = sigma * gain * jnp.where(realistic & shaped, 0.4, 1)
    correlation = correlation_of(shaping @ shaping.mT, reach)
    return Sample(clean + sigma[..., None] * shape_noise(white, shaping), clean, sigma, correlation)


def _measure_noise(noisy: Array, clean: Array, reach: int) -> Sample:
    """Describe a real pair's noise the way that blind denoising will describe it."""
    noise = noisy - clean
    sigma = jnp.sqrt(jnp.mean(noise**2)) + 1e-6
    spectrum = jnp.fft.fft2(noise / sigma, axes=(0, 1), norm="ortho")
    power = spectrum[..., :, None] * spectrum[..., None, :].conj()
    return Sample(noisy, clean, sigma, correlation_of(power, reach))
