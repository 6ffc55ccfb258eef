"""Random noise of the kinds that cameras and microscopes make.

Such noise is white noise shaped by a spectrum, then scaled by a gain that follows brightness.
"""

import jax
import jax.numpy as jnp
from jax import Array

from gdl_jax.model.colour import colour_basis


def _log_uniform(key: Array, low: float, high: float, shape: tuple[int, ...] = ()) -> Array:
    return low * (high / low) ** jax.random.uniform(key, shape)


def _random_power(key: Array, size: int, blur: Array) -> Array:
    """A power spectrum of mean 1: blurred, perhaps sharpened, plus blotches and grain."""
    keys = iter(jax.random.split(key, 8))
    frequency = 2 * jnp.pi * jnp.fft.fftfreq(size)
    stretch = jnp.exp(0.15 * jax.random.normal(next(keys)))
    radius2 = blur**2 * ((frequency[:, None] * stretch) ** 2 + (frequency / stretch) ** 2)
    tail = _log_uniform(next(keys), 1.2, 20)
    sharpening = jnp.maximum(0, jax.random.uniform(next(keys), minval=-2, maxval=1.5))
    main = (1 + sharpening * radius2) / (1 + radius2 / tail) ** (tail + (sharpening > 0))
    blotch = (1 + radius2 * _log_uniform(next(keys), 2, 12)) ** -2
    power = (
        main / main.mean()
        + _log_uniform(next(keys), 0.005, 0.6) * blotch / blotch.mean()
        + _log_uniform(next(keys), 1e-3, 0.4)
    )
    return power / power.mean()


def random_shaping(key: Array, size: int, channels: int) -> Array:
    """A random (size, size, C, C) mix, per frequency, that takes white noise to mean variance 1."""
    keys = iter(jax.random.split(key, 7))
    blur = _log_uniform(next(keys), 0.3, 1.3)
    power = _random_power(next(keys), size, blur)[..., None]
    if channels == 3:
        # Cameras smooth colour more than brightness, and white balance scales each channel.
        chroma = _random_power(next(keys), size, blur * _log_uniform(next(keys), 1, 3))[..., None]
        level = _log_uniform(next(keys), 0.03, 1.2) * _log_uniform(next(keys), 0.7, 1.4, (2,))
        power = jnp.concatenate([power, level * chroma], axis=-1)
    balance = _log_uniform(next(keys), 0.85, 1.2, (channels, 1))
    shaping = balance * colour_basis(channels).T * jnp.sqrt(power)[..., None, :]
    return shaping / jnp.sqrt(channels * jnp.mean(shaping**2))


def shape_noise(white: Array, shaping: Array) -> Array:
    """Filter (size, size, C) white noise, circularly."""
    spectrum = jnp.fft.rfft2(white, axes=(0, 1))
    shaped = (shaping[:, : spectrum.shape[1]] * spectrum[..., None, :]).sum(-1)
    return jnp.fft.irfft2(shaped, white.shape[:2], axes=(0, 1))


def random_gain(key: Array, brightness: Array) -> Array:
    """A random gain of mean square 1 over brightness in [0, 1]: shot noise, or a tone curve's."""
    keys = iter(jax.random.split(key, 4))
    brightness = jnp.clip(brightness, 0, 1)
    shot = brightness + _log_uniform(next(keys), 0.004, 1)
    slope = jax.random.uniform(next(keys), minval=-2.5, maxval=2)
    hump = jax.random.uniform(next(keys), maxval=6)
    toned = jnp.exp(slope * (brightness - 0.5) - hump * (brightness - 0.5) ** 2)
    variance = jnp.where(jax.random.bernoulli(next(keys)), shot, toned)
    return jnp.sqrt(variance / variance.mean())
