"""Every plane of an array or a file, alone or with its neighbours."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gdl_jax.images.axes import Layout
from gdl_jax.inference.plane import Plane, Report, first_pass, write_plane
from gdl_jax.inference.progress import Progress, shares
from gdl_jax.inference.settings import Region, Settings, noise_of_plane, window_of
from gdl_jax.inference.stack.survey import Survey, survey
from gdl_jax.inference.usable import Usable, find_usable
from gdl_jax.inference.workers import in_parallel, workers_for

_MANY_PLANES = 32  # which repay compiling for their very size


@dataclass(frozen=True)
class Planes:
    source: Any  # anything that is indexed like an array
    layout: Layout
    no_data: float | None = None

    def usable(self, index: Any) -> Usable:
        """One plane, with what its mask, its alpha and `no_data` say is missing."""
        layout = self.layout
        part = self.source[index]
        samples = layout.as_yxs(part.compute() if hasattr(part, "compute") else part)
        plane = np.asarray(samples)[..., : layout.colours]
        declared = np.zeros((1, 1, 1), bool)
        if np.ma.is_masked(samples):
            declared = np.ma.getmaskarray(samples)[..., : layout.colours]
        if layout.alpha:
            declared = declared | (np.asarray(samples)[..., layout.colours, None] == 0)
        if self.no_data is not None:
            declared = declared | (plane == self.no_data)
        return find_usable(plane, declared)

    def surveys(self, settings: Settings) -> list[Survey]:
        """One for each channel."""
        channels = range(self.layout.channels)
        if settings.independent or settings.removes_nothing or not self.layout.stack_axes:
            return [Survey() for _ in channels]
        return [survey(self.usable, self.layout, channel, settings) for channel in channels]


def denoise_planes(
    planes: Planes,
    result: Any,
    settings: Settings,
    progress: Progress,
    region: Region | None = None,
    surveys: list[Survey] | None = None,
    wanted: Callable[[Any], bool] = bool,
) -> list[Report]:
    """Denoise each plane into `result`, which starts as a copy of the source or is the source.

    A caller that holds part of a stack gives the whole one's `surveys`. `wanted` picks planes by
    their index, and the others serve only as neighbours.
    """
    layout = planes.layout
    progress(0.0)
    window = window_of(region, layout.length("Y"), layout.length("X"))
    surveys = surveys or planes.surveys(settings)
    lines = [
        (channel, found, line, numbers)
        for channel, found in enumerate(surveys)
        for line in layout.lines(channel, found.axis)
        if (numbers := [number for number, index in enumerate(line) if wanted(index)])
    ]

    def alone(channel: int, found: Survey, line: list[Any], number: int, step: Progress) -> Plane:
        usable = planes.usable(line[number])
        given = noise_of_plane(settings.sigma, layout, channel, line[number])
        noise, exact_size = given or found.noise_of(usable), layout.plane_count >= _MANY_PLANES
        return first_pass(usable, noise, settings, window, step, exact_size)

    def finish(plane: Callable[[], Plane], index: Any, axis: int | None) -> Report:
        target = result[index]
        report = write_plane(plane(), layout.as_yxs(target)[..., : layout.colours], settings)
        result[index] = target
        return report._replace(axis="" if axis is None else layout.axes[axis])

    def tasks() -> Generator[Callable[[], Report]]:
        for count, (channel, found, line, numbers) in enumerate(lines):
            first = partial(alone, channel, found, line)
            finished: Iterable[Callable[[], Plane]] = [partial(first, 0, step(count))]
            if found.axis is not None:
                from gdl_jax.inference.stack.line import along_line  # OpenCV is slow to import

                finished = along_line(
                    first, len(line), numbers, settings.ensemble, step(count), workers
                )
            for number, plane in zip(numbers, finished, strict=True):
                yield partial(finish, plane, line[number], found.axis)

    step, read = shares(progress, len(lines)), sum(len(line) for _, _, line, _ in lines)
    workers = min(read, workers_for(layout.length("Y") * layout.length("X")))
    with closing(tasks()) as each:
        reports = list(in_parallel(each, workers))
    progress(1.0)
    return reports
