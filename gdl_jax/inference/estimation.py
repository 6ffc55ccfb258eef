"""The parts of a plane and the noise of each, as given or as estimated."""

from typing import NamedTuple

import numpy as np

from gdl_jax.errors import GdlError, option, warn_of_noise
from gdl_jax.inference import parts
from gdl_jax.inference.settings import Settings
from gdl_jax.inference.usable import Usable
from gdl_jax.noise.blind import estimate
from gdl_jax.noise.blocks import BLOCK
from gdl_jax.noise.model import NoiseModel
from gdl_jax.noise.sample import Sample
from gdl_jax.noise.white import sigma_mad, sigma_pca


class Part(NamedTuple):
    where: tuple[slice, ...]  # in the plane
    usable: Usable
    noise: NoiseModel


def find_parts(
    usable: Usable, given: NoiseModel | None, settings: Settings
) -> tuple[parts.Split, list[Part]]:
    """How the plane divides, and the noise of each part."""
    (split, sample), colours = find_split(usable, given, settings), usable.filled.shape[2]
    found = []
    for number, index in enumerate(split.indices):
        part = usable.part(index)
        if given is None:
            own = sample if split is parts.WHOLE else Sample(part.filled, part.excluded)
            noise = _estimate(own, settings)
        else:
            noise = given.channels[number] if given.channels and split is not parts.WHOLE else given
            noise = noise.for_channels(range(colours)[index[2]])
        found.append(Part(index, part.confirmed(noise), noise))
    return split, found


def find_split(
    usable: Usable, given: NoiseModel | None, settings: Settings
) -> tuple[parts.Split, Sample]:
    """How the plane divides, and the sample of it that showed that."""
    colours = usable.filled.shape[2]
    wanted = settings.model.architecture.channels if settings.model else 1
    if wanted not in (1, colours):
        raise GdlError(f"the model is for {wanted} channels and the picture has {colours}")
    sample = Sample(usable.filled, usable.excluded, None if given is None else 256)
    if wanted > 1:
        return parts.WHOLE, sample
    if given and given.channels:
        return parts.split_for(given, colours), sample
    return parts.find_split(usable, sample), sample


def _estimate(sample: Sample, settings: Settings) -> NoiseModel:
    picture, (height, width, _) = sample.picture, sample.picture.shape
    if picture.min() == picture.max():
        return NoiseModel(0.0)
    if settings.estimator == "auto" and len(sample.blocks.pixels):
        return estimate(sample)
    # Without whole blocks there are too few pixels to tell noise from detail, but in a long strip.
    if settings.estimator == "auto" and (min(height, width) >= BLOCK or height * width < BLOCK**2):
        warn_unsettled("there is too little of the picture to measure its noise")
        return NoiseModel(0.0)
    holed = (
        picture.astype(float)
        if sample.excluded is None
        else np.where(sample.excluded, np.nan, picture)
    )
    return NoiseModel((sigma_pca if settings.estimator == "pca" else sigma_mad)(holed))


def warn_unsettled(cause: str) -> None:
    warn_of_noise(f"{cause}, so it was left as it was; give {option('sigma')}")
