"""The parts of a plane that are pictures in their own right: stains, or a mosaic's phases."""

from typing import Any, NamedTuple

import numpy as np

from gdl_jax.errors import GdlError
from gdl_jax.inference.usable import Usable
from gdl_jax.noise.curve import log_tilt
from gdl_jax.noise.model import NoiseModel
from gdl_jax.noise.sample import Sample

_MOSAIC_PEAK = 25  # over the noise's power: a 2×2 pattern about half as strong as σ
_QUARTERS = np.kron(np.eye(4), np.full(4, 0.25))
_RELATED = 0.4  # the least correlation between the detail of a photograph's channels


class Split(NamedTuple):
    indices: tuple[Any, ...]
    description: str = ""


WHOLE = Split((np.s_[:, :, :],))
GRAY = Split((np.s_[:, :, :1],))  # saved as RGB, so one channel's result serves all three
CHANNELS = Split(tuple(np.s_[:, :, c : c + 1] for c in range(3)), "unrelated channels")
MOSAIC = Split(tuple(np.s_[i::2, j::2, :] for i in (0, 1) for j in (0, 1)), "a 2×2 mosaic")


def find_split(usable: Usable, sample: Sample) -> Split:
    channels = np.moveaxis(usable.filled, -1, 0)
    if len(channels) == 1:
        return MOSAIC if _is_mosaic(sample) else WHOLE
    if all(np.array_equal(channels[0], channel) for channel in channels[1:]):
        return GRAY
    empty = any(channel.min() == channel.max() for channel in channels)
    return CHANNELS if empty or _are_unrelated(sample) else WHOLE


def split_for(noise: NoiseModel, colours: int) -> Split:
    """The split in which a model for each part was estimated."""
    split = CHANNELS if colours == 3 else MOSAIC
    if len(noise.channels) != len(split.indices):
        raise GdlError(f"the noise model's {len(noise.channels)} channels are not the picture's")
    return split


def _is_mosaic(sample: Sample) -> bool:
    power = sample.power
    if power.fine.size < 4:
        return False
    return bool(
        np.mean(power.nyquist > _MOSAIC_PEAK * np.maximum(power.fine, power.middle / 8)) > 0.4
    )


def _are_unrelated(sample: Sample) -> bool:
    """Whether the noise is not a colour camera's, and some channel has detail of its own."""
    pixels, power = sample.blocks.pixels, sample.power
    if len(pixels) < 16:
        return False
    if np.quantile(log_tilt(power), 0.25, axis=1).max() > 0.6:
        return False
    # Means of 4×4 pixels hold the picture's detail, and a sixteenth of white noise's variance.
    detail = (_QUARTERS @ np.moveaxis(pixels, -1, 1) @ _QUARTERS.T).reshape(-1, 3, 16).mT
    detail -= detail.mean(1, keepdims=True)
    covariance = detail.mT @ detail / 15
    energy, noise = np.diagonal(covariance, axis1=1, axis2=2), power.fine.T / 16
    # Weights keep a few strong edges from deciding for the whole picture.
    weights = 1 / (1 + (energy / (energy.mean(0) + 1e-300)).mean(1))
    signal = np.tensordot(weights, covariance, 1) - np.diag(weights @ noise)
    strength, chance = np.diag(signal), weights @ noise * (0.2 + 2 / len(pixels) ** 0.5)
    if not (strength > chance).any():
        return False
    scale = np.sqrt(np.maximum(strength, chance))
    related = (signal / np.outer(scale, scale))[np.triu_indices(3, 1)]
    return bool(related.min() < _RELATED and (strength > 4 * chance).any())
