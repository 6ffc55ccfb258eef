"""What a few planes say of a whole channel: the axis to share along, and one noise model."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gdl_jax.images.axes import Layout
from gdl_jax.inference import parts
from gdl_jax.inference.estimation import find_split
from gdl_jax.inference.grids import cell_sums
from gdl_jax.inference.settings import Settings
from gdl_jax.inference.stack.windows import MOST_NEIGHBOURS
from gdl_jax.inference.usable import Usable
from gdl_jax.noise.blind import estimate
from gdl_jax.noise.curve import plain_level
from gdl_jax.noise.model import NoiseModel
from gdl_jax.noise.sample import Pooled, Sample

_PLANES = 6
_MOST_SPREAD = 1.25  # of a plane's σ from the channel's
Reader = Callable[[Any], Usable]  # of the plane at an index


class Survey(NamedTuple):
    axis: int | None = None
    noise: NoiseModel | None = None  # None where each plane needs its own
    split: parts.Split = parts.WHOLE
    level: float = 1.0  # the usual `_level`

    def noise_of(self, usable: Usable) -> NoiseModel | None:
        """The channel's, unless this plane is plainly not like the rest."""
        if self.noise is None:
            return None
        level = _level(usable.part(self.split.indices[0]), self.noise) / self.level
        return None if level > _MOST_SPREAD or level < 1 / _MOST_SPREAD else self.noise


def survey(read: Reader, layout: Layout, channel: int, settings: Settings) -> Survey:
    planes = [index for number, index in layout.planes() if number == channel]
    chosen = [planes[i] for i in np.unique(np.linspace(0, len(planes) - 1, _PLANES, dtype=int))]
    axis = _best_axis(read, layout, chosen[1::2]) if layout.stack_axes else None
    if settings.sigma is not None or settings.estimator != "auto":
        return Survey(axis)
    usables = list(map(read, chosen))
    # Two apart, since planes that were repeated or interpolated share noise with the next.
    others = [] if axis is None else [read(_beside(i, axis, 2, layout)).filled for i in chosen]
    splits = [find_split(usable, None, settings)[0] for usable in usables]
    split, noises = max(splits, key=splits.count), []
    for index in split.indices:
        pooled = Pooled(tuple(_sample(usable.part(index)) for usable in usables))
        if not len(pooled.blocks.pixels):
            return Survey(axis)
        paired = replace(pooled, partners=tuple(other[index] for other in others))
        noises.append(_better(estimate(pooled), estimate(paired)) if others else estimate(pooled))
    noise = NoiseModel.of_channels(noises)
    levels = np.array([_level(usable.part(split.indices[0]), noise) for usable in usables])
    levels = levels[levels > 0] if (levels > 0).any() else np.ones(1)
    if levels.max() > _MOST_SPREAD**1.5 * levels.min():
        return Survey(axis)
    return Survey(axis, noise, split, float(np.median(levels)))


def _better(alone: NoiseModel, paired: NoiseModel) -> NoiseModel:
    """Differences cancel the picture, but also noise that the planes have in common.

    With sparse counts they also blur how it follows brightness, which shows at the bright end.
    """
    least = 0.93 if alone.correlation is None else 0.6
    levels, variances = alone.curve(0)
    brightest = paired.curve(0).extended(levels[0], levels[-1])(levels[-1]) / variances[-1]
    agrees = alone.gain is None or brightest**0.5 > 0.9 * least
    return paired if agrees and paired.sigma > least * alone.sigma else alone


def _sample(usable: Usable, most: int | None = None) -> Sample:
    return Sample(usable.filled, usable.excluded, most)


def _level(usable: Usable, noise: NoiseModel) -> float:
    """A plain measure of a plane's σ over the model's, or NaN if it has too few blocks for one."""
    sample, noise = _sample(usable, 256), noise.channels[0] if noise.channels else noise
    if not len(sample.blocks.pixels):
        return np.nan
    power = sample.power.select(0)
    curve = noise.curve(0).extended(power.brightness.min(), power.brightness.max())
    expected = curve(power.brightness) + 1e-3 * noise.sigma**2 + 1e-300
    if noise.pattern is not None:
        cells = sample.blocks.corners * noise.pattern.shape // usable.filled.shape[:2]
        expected *= noise.pattern[tuple(cells.T)] ** 2
    return plain_level(power.scaled(1 / expected)).variance ** 0.5 or np.nan


def _beside(index: tuple[Any, ...], axis: int, steps: int, layout: Layout) -> tuple[Any, ...]:
    """The index of another plane, that many steps along an axis where it is long enough."""
    at, length = index[axis], layout.shape[axis]
    other = next(i for i in (at + steps, at - steps, at + 1, at - 1) if 0 <= i < length)
    return (*index[:axis], other, *index[axis + 1 :])


def _best_axis(read: Reader, layout: Layout, planes: list[Any]) -> int:
    """That with the most neighbours that are alike."""

    def worth(axis: int) -> float:
        pairs = ((read(index), read(_beside(index, axis, 1, layout))) for index in planes)
        change = sum(cell_sums(a.filled - np.float64(b.filled), 4).var() for a, b in pairs)
        return min(layout.shape[axis] - 1, MOST_NEIGHBOURS) ** 0.5 / (change + 1e-300)

    return (
        layout.stack_axes[0] if len(layout.stack_axes) == 1 else max(layout.stack_axes, key=worth)
    )
