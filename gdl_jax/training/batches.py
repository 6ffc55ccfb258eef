"""Crops and their noise, drawn on the device.

Each sample depends only on its own key, so a batch is the same on any number of devices.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from gdl_jax.data.pool import Pool
from gdl_jax.model.colour import bayer_mask
from gdl_jax.noise.dice import Dice
from gdl_jax.noise.spectrum import measured_correlation
from gdl_jax.training.config import Config, Data, Noise
from gdl_jax.training.realistic import Spoilt, spoil


class Sample(NamedTuple):
    noisy: Array  # (crop, crop, C)
    clean: Array | None
    sigma: Array  # a scalar or a (crop, crop) map
    correlation: Array | None = None
    mask: Array | None = None
    mean: Array | None = None
    probe: Array | None = None  # SURE's random direction
    weight: Array | None = None  # on its loss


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
        seen = config.custom.operator(crop) if config.custom.operator else crop
        if config.custom.noise:
            noisy, sigma = config.custom.noise(noise_key, seen)
            sample = Sample(noisy, crop, jnp.asarray(sigma, crop.dtype))
        else:
            sample = _add_noise(seen, pool.mean[index], config.noise, noise_key, reach)
        sample = sample._replace(clean=crop) if config.custom.operator else sample
    mean = pool.mean[index] if sample.mean is None else sample.mean
    return sample._replace(
        mask=jnp.asarray(bayer_mask(*crop.shape[:2])) if config.noise.bayer else None,
        mean=mean if config.data.centre == "picture" else None,
    )


def _cut(pool: Pool, index: Array, key: Array, size: int, symmetries: int) -> Array:
    height, width = pool.height[index], pool.width[index]
    limits = jnp.stack([height - size + 1, width - size + 1, symmetries])
    top, left, symmetry = jax.random.randint(key, (3,), 0, limits)
    starts = pool.start[index] + (top + jnp.arange(size)) * width + left
    crop = jax.vmap(lambda start: lax.dynamic_slice_in_dim(pool.pixels, start, size))(starts)
    crop = jnp.where(symmetry & 1, crop[::-1], crop)
    crop = jnp.where(symmetry & 2, crop[:, ::-1], crop)
    return pool.low[index] + pool.step[index] * jnp.where(symmetry & 4, crop.swapaxes(0, 1), crop)


def _sometimes_halved(crop: Array, pool: Pool, index: Array, key: Array, data: Data) -> Array:
    choice_key, crop_key = jax.random.split(key)
    large = _cut(pool, index, crop_key, 2 * data.crop, data.symmetries)
    fits = jnp.minimum(pool.height[index], pool.width[index]) >= 2 * data.crop
    halved = large.reshape(data.crop, 2, data.crop, 2, -1).mean((1, 3))
    return jnp.where(fits & jax.random.bernoulli(choice_key, data.halved), halved, crop)


def _add_noise(clean: Array, mean: Array, noise: Noise, key: Array, reach: int) -> Sample:
    level_key, white_key, choice_key, spoiling_key, _ = jax.random.split(key, 5)
    low, high = noise.sigma[0], noise.sigma[-1]
    sigma = (low + (high - low) * jax.random.uniform(level_key) ** noise.skew) / 255
    noisy = clean + sigma * jax.random.normal(white_key, clean.shape)
    if not noise.realistic:
        return Sample(noisy, clean, sigma)
    white = jnp.pad(jnp.eye(clean.shape[2])[None, None], [(reach, reach)] * 2 + [(0, 0)] * 2)
    chosen = jax.tree.map(
        partial(jnp.where, jax.random.bernoulli(choice_key, noise.realistic)),
        spoil(Dice(spoiling_key), clean, mean, sigma, noise.enlarge, reach),
        Spoilt(noisy, clean, sigma, white, mean, jnp.ones(())),
    )
    return Sample(**chosen._asdict())


def _measure_noise(noisy: Array, clean: Array, reach: int) -> Sample:
    """Describe a real pair's noise the way that blind denoising will describe it."""
    noise = noisy - clean
    sigma = jnp.sqrt(jnp.mean(noise**2)) + 1e-6
    return Sample(noisy, clean, sigma, measured_correlation(noise / sigma, reach))
