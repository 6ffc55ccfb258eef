"""A picture's blocks and their power, measured when first needed and only once."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gdl_jax.noise.blocks import BLOCK, Blocks, cut, pick_blocks
from gdl_jax.noise.periodogram import Power, measure_power

_LEAST_A_PLANE = 256


@dataclass(frozen=True)
class Sample:
    picture: np.ndarray  # (H, W, C)
    excluded: np.ndarray | None = None
    most: int | None = None  # blocks; by default, by its size

    @cached_property
    def blocks(self) -> Blocks:
        height, width, channels = self.picture.shape
        if min(height, width) < BLOCK:
            nowhere = np.zeros((0, 2), int)
            return Blocks(np.zeros((0, BLOCK, BLOCK, channels)), nowhere, nowhere, (0, 0))
        return pick_blocks(self.picture, self.excluded, self.most)

    @cached_property
    def power(self) -> Power:
        return measure_power(self.blocks.pixels)


@dataclass(frozen=True)
class Pooled:
    """The blocks of several planes of one size, and perhaps of a partner for each plane."""

    samples: tuple[Sample, ...]
    partners: tuple[np.ndarray, ...] = ()  # planes that show much the same, under other noise
    most: int = 1024

    @cached_property
    def blocks(self) -> Blocks:
        most = max(self.most // len(self.samples), _LEAST_A_PLANE)
        found = [replace(sample, most=most).blocks for sample in self.samples]
        if self.partners:
            found = [
                blocks._replace(partners=cut(partner, blocks.corners).astype(float))
                for blocks, partner in zip(found, self.partners, strict=True)
                if len(blocks.pixels)
            ]
        return Blocks.joined(found)

    @cached_property
    def power(self) -> Power:
        return measure_power(self.blocks.less_picture(np.asarray))
