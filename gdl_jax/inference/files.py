"""Denoise a picture file into another, or the frames of a series as one stack."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gdl_jax import images
from gdl_jax.atomic import atomic_path, refuse_existing
from gdl_jax.errors import GdlError
from gdl_jax.images.axes import UNNAMED, Layout
from gdl_jax.images.picture import Page
from gdl_jax.inference.output import converted
from gdl_jax.inference.plane import Report
from gdl_jax.inference.planes import Planes, denoise_planes
from gdl_jax.inference.progress import Progress, shares
from gdl_jax.inference.settings import Settings
from gdl_jax.inference.spool import Spool, spooled

Pages = Callable[[], Iterator[np.ndarray]]


class Task(NamedTuple):
    picture: images.Picture
    output: Path | None  # None for a frame that serves only as a neighbour
    residual: Path | None = None


class Denoised(NamedTuple):
    layouts: list[Layout]  # one, unless the file's pages differ
    reports: list[Report]  # for each plane


def denoise_files(
    tasks: list[Task],
    settings: Settings,
    progress: Progress,
    dtype: np.dtype | None = None,
    *,
    overwrite: bool = False,
) -> Denoised:
    """Write each denoised file, and perhaps what was removed. Several are frames in time."""
    for task in tasks:
        _check(task, dtype, overwrite)
    first, folder = tasks[0].picture, next(t.output for t in tasks if t.output).parent
    series = first.series() if len(tasks) == 1 else [_as_stack([task.picture for task in tasks])]
    pages = chain.from_iterable(task.picture.read_pages() for task in tasks)
    folder = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    with ExitStack() as spools:
        reports, results, step = [], list[tuple[Spool, int]](), shares(progress, len(series))
        for number, (page, count, layout) in enumerate(series):
            spool = spooled(islice(pages, count), page.dtype, layout.shape, folder)
            source = result = spools.enter_context(spool)
            if dtype is not None and dtype != page.dtype:
                copies = (converted(source.paged(page.shape)[n], dtype) for n in range(count))
                result = spools.enter_context(spooled(copies, dtype, layout.shape, folder))
            if page.planes:
                planes = Planes(source, layout, first.no_data)
                reports += denoise_planes(planes, result, settings, step(number))
            results += [(result.paged(page.shape), n) for n in range(count)]
        for number, task in enumerate(tasks):
            own = results[number * len(first.pages) : (number + 1) * len(first.pages)]
            _write(task, partial(_read, own), dtype, overwrite)
    return Denoised([layout for page, _, layout in series if page.planes], reports)


def _check(task: Task, dtype: np.dtype | None, overwrite: bool) -> None:
    picture, output, residual = task
    if output is None:
        return
    images.check_writable(images.retyped(picture, dtype), output)
    if residual is not None:
        if residual.resolve() in (picture.path.resolve(), output.resolve()):
            raise GdlError(f"the residual needs a file of its own, not {residual}")
        images.check_writable(picture, residual, residual=True)
        refuse_existing(residual, overwrite)
    refuse_existing(output, overwrite)


def _as_stack(frames: list[images.Picture]) -> tuple[Page, int, Layout]:
    (page, count, layout), *rest = frames[0].series()
    for frame in frames:
        if rest or frame.series() != frames[0].series():
            raise GdlError(f"{frame.path} and {frames[0].path} differ in size or type")
    axes = (UNNAMED if "T" in layout.axes else "T") + layout.axes
    return page, count * len(frames), replace(layout, shape=(len(frames), *layout.shape), axes=axes)


def _read(places: list[tuple[Spool, int]]) -> Iterator[np.ndarray]:
    return (spool[number] for spool, number in places)


def _write(task: Task, denoised: Pages, dtype: np.dtype | None, overwrite: bool) -> None:
    picture, output, residual = task
    if output is None:
        return
    target = images.retyped(picture, dtype)
    unchanged = partial(np.array_equal, equal_nan=True)
    # The output lands last, since it may replace the source that the residual is modelled on.
    with atomic_path(output, overwrite=overwrite) as file:
        if target == picture and all(map(unchanged, picture.read_pages(), denoised())):
            images.copy_picture(picture, file, overwrite=True, name=output.name)
        else:
            images.write_like(target, file, denoised(), overwrite=True, name=output.name)
        if residual is not None:
            removed = map(_difference, picture.read_pages(), denoised())
            images.write_residual(picture, residual, removed, overwrite=overwrite)


def _difference(page: np.ndarray, result: np.ndarray) -> np.ndarray:
    kind = np.result_type(page.dtype, np.float32)
    zeros = np.zeros(page.shape, np.float32)
    return np.subtract(
        page, result, out=zeros, where=np.isfinite(page), dtype=kind, casting="unsafe"
    )
