"""One plane of a file on its way through `denoise`, and through the network's layers."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from gdl_jax.errors import GdlError, option
from gdl_jax.images import Picture
from gdl_jax.inference.estimation import Part, find_parts
from gdl_jax.inference.frame import Frame, Levels
from gdl_jax.inference.plane import Report, default_model
from gdl_jax.inference.planes import Planes, denoise_planes
from gdl_jax.inference.progress import ignore
from gdl_jax.inference.settings import Region, Settings, bundled, window_of
from gdl_jax.inference.spool import spooled
from gdl_jax.model.apply import encode
from gdl_jax.model.parameters import Model
from gdl_jax.model.schedule.unroll import Iterate

_SHOWN_SIDE = 1536  # unless a region is given
_TRACED_SIDE = 384  # every layer's codes are held at once


class Trace(NamedTuple):
    """Of a region of the plane."""

    given: np.ndarray  # (H, W, C)
    result: np.ndarray  # as `gdl denoise` writes it
    report: Report
    description: str  # of what was chosen
    default_model: str
    layers: Iterate  # of the middle of its first part, with pictures from 0 to 1


def trace(
    picture: Picture, settings: Settings, plane: int = 0, region: Region | None = None
) -> Trace:
    """`plane` counts through the file in its own order."""
    series, first, number = picture.series(), 0, plane
    total = sum(layout.plane_count for _, _, layout in series)
    if not 0 <= plane < total:
        raise GdlError(f"{option('plane')} must be from 0 to {total - 1}, not {plane}")
    while number >= series[0][2].plane_count:
        _, count, layout = series.pop(0)
        first, number = first + count, number - layout.plane_count
    page, count, layout = series[0]
    sides = layout.length("Y"), layout.length("X")
    rows, columns = window_of(region or _middle(window_of(None, *sides), _SHOWN_SIDE), *sides)
    _, index = next(islice(layout.planes(), number, None))
    pages = islice(picture.read_pages(), first, first + count)
    with spooled(pages, page.dtype, layout.shape, None) as source:
        planes = Planes(source, layout, picture.no_data)
        usable = planes.usable(index)
        (report,) = denoise_planes(planes, source, settings, ignore, wanted=index.__eq__)
        result = layout.as_yxs(source[index])[rows, columns, : layout.colours]
    part = find_parts(usable, report.noise, settings)[1][0]
    name = default_model(part, settings.strength)
    model = settings.model or bundled(name)
    layers = _layers(part, (rows, columns), model, settings.strength)
    chosen = [f"Axes {layout}", f"plane {plane} of 0 to {total - 1}" if total > 1 else ""]
    chosen.append(f"rows {rows.start}:{rows.stop} and columns {columns.start}:{columns.stop}")
    chosen.append(f"taken as {report.split}" if report.split else "")
    chosen.append(f"with its neighbours along {report.axis}" if report.shared else "")
    description = ", ".join(filter(None, chosen))
    return Trace(usable.original[rows, columns], result, report, description, name, layers)


def _middle(region: Region, side: int) -> Region:
    rows, columns = (
        slice(
            start := max(span.start, (span.start + span.stop - side) // 2),
            min(span.stop, start + side),
        )
        for span in region
    )
    return rows, columns


def _layers(part: Part, region: Region, model: Model, strength: float) -> Iterate:
    step = part.where[0].step or 1
    rows, columns = (slice(span.start // step, -(-span.stop // step)) for span in region)
    frame = Frame(Levels.of(part.usable, model.architecture.channels), part.noise, strength)
    y, sigma, correlation = frame.scene(part.usable.filled, _middle((rows, columns), _TRACED_SIDE))
    if y.shape[2] != model.architecture.channels:  # the brightness, which comes first
        y, correlation = y.mean(-1, keepdims=True), correlation.mean((2, 3), keepdims=True)
    codes, pictures = encode(model, y, sigma, correlation=correlation, every_layer=True)
    return Iterate(codes, (pictures - y.min()) / (np.ptp(y) or 1))
