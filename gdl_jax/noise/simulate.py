"""Random noise of the kinds that cameras and microscopes make.

Such noise is white noise shaped by a spectrum, then scaled by a gain that follows brightness.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import gammaln

from gdl_jax.model.colour import colour_basis
from gdl_jax.noise.dice import Dice

_FEW_PHOTONS = 6  # above this, stabilised counts are as good as Gaussian


def _random_power(dice: Dice, size: int, blur: Array) -> Array:
    """A power spectrum of mean 1: blurred, perhaps sharpened, plus blotches and grain."""
    frequency = 2 * np.pi * np.fft.fftfreq(size)
    stretch = jnp.exp(0.15 * dice.normal())
    radius2 = blur**2 * ((frequency[:, None] * stretch) ** 2 + (frequency / stretch) ** 2)
    tail = dice.log_uniform(1.2, 20)
    sharpening = jnp.maximum(0, dice.uniform(-2, 1.5))
    main = (1 + sharpening * radius2) / (1 + radius2 / tail) ** (tail + (sharpening > 0))
    blotch = (1 + radius2 * dice.log_uniform(2, 12)) ** -2
    power = (
        main / main.mean()
        + dice.log_uniform(0.005, 0.6) * blotch / blotch.mean()
        + dice.log_uniform(1e-3, 0.4)
    )
    return power / power.mean()


def random_shaping(dice: Dice, size: int, channels: int) -> Array:
    """A random (size, size, C, C) mix, per frequency, that takes white noise to mean variance 1."""
    blur = dice.log_uniform(0.3, 1.3)
    powers = [_random_power(dice, size, blur)]
    if channels == 3:
        # Cameras smooth colour more than brightness, and white balance scales each channel.
        chroma = _random_power(dice, size, blur * dice.log_uniform(1, 3))
        chroma *= dice.log_uniform(0.03, 1.2)
        powers += [chroma * dice.log_uniform(0.7, 1.4) for _ in range(2)]
    balance = jnp.stack([dice.log_uniform(0.85, 1.2) for _ in range(channels)])[:, None]
    shaping = balance * colour_basis(channels).T * jnp.sqrt(jnp.stack(powers, -1))[..., None, :]
    return shaping / jnp.sqrt(channels * jnp.mean(shaping**2))


def random_tilt(dice: Dice, size: int, spread: Array | float) -> Array:
    """A smooth (size, size, 1, 1) factor on a shaping, whose log varies by about `spread`."""
    wave = np.cos(2 * np.pi * np.fft.fftfreq(size))
    both, rows, lowest = (spread * dice.normal() for _ in range(3))
    logs = (both + rows / 2) * wave[:, None] + (both - rows / 2) * wave
    return jnp.exp(logs / 2 + lowest * np.exp(8 * (wave[:, None] + wave - 2)))[..., None, None]


def random_streaks(dice: Dice, size: int) -> Array:
    """A (size, size, 1, 1) shaping that correlates along one axis, as a slow amplifier does."""
    along = 2 * np.pi * np.fft.fftfreq(size)
    frequency = jnp.where(dice.chance(0.5), along, along[:, None])
    power = jnp.exp(-((frequency * dice.log_uniform(0.4, 4)) ** 2))
    power = power / power.mean() + dice.log_uniform(0.003, 1)
    return jnp.sqrt(power / power.mean())[..., None, None]


def shape_noise(white: Array, shaping: Array) -> Array:
    """Filter (size, size, C) white noise, circularly."""
    spectrum = jnp.fft.rfft2(white, axes=(0, 1))
    shaped = (shaping[:, : spectrum.shape[1]] * spectrum[..., None, :]).sum(-1)
    return jnp.fft.irfft2(shaped, white.shape[:2], axes=(0, 1))


def random_gain(dice: Dice, brightness: Array) -> Array:
    """A random gain of mean square 1 over brightness in [0, 1]: shot noise, or a tone curve's."""
    brightness = jnp.clip(brightness, 0, 1)
    shot = brightness + dice.log_uniform(0.004, 1)
    slope, hump = dice.uniform(-2.5, 2), dice.uniform(0, 6)
    toned = jnp.exp(slope * (brightness - 0.5) - hump * (brightness - 0.5) ** 2)
    variance = jnp.where(dice.chance(0.5), shot, toned)
    return jnp.sqrt(variance / variance.mean())


def stabilised_counts(dice: Dice, photons: Array) -> tuple[Array, Array]:
    """Anscombe's transform of Poisson counts with read noise: its mean, and what is added to it."""
    read, normal = dice.log_uniform(0.02, 2), dice.normal_field(*photons.shape)

    def anscombe(x: Array) -> Array:
        return 2 * jnp.sqrt(jnp.maximum(x + 3 / 8 + read**2, 0))

    # By inverting the distribution, since `jax.random.poisson` loops for an unknown time.
    counts = np.arange(3 * _FEW_PHOTONS + 2)
    rate = photons.clip(1e-9, _FEW_PHOTONS)[..., None]
    chances = jnp.exp(counts * jnp.log(rate) - rate - gammaln(counts + 1))
    below = jnp.matmul(chances, counts[:, None] <= counts, precision="highest")
    drawn = (dice.uniform_field(*photons.shape)[..., None] > below).sum(-1)
    nodes, weights = np.polynomial.hermite_e.hermegauss(5)
    by_count = (anscombe(read * nodes + counts[:, None]) * weights).sum(1) / weights.sum()
    mean, few = (chances * by_count).sum(-1), photons < _FEW_PHOTONS
    noise = anscombe(drawn + read * normal) - mean
    return jnp.where(few, mean, anscombe(photons - 1 / 4)), jnp.where(few, noise, normal)
