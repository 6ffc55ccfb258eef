"""One plane through the stages: usable pixels, parts, noise, tiles, check and output type."""

from typing import NamedTuple

import numpy as np

from gdl_jax.errors import GdlError
from gdl_jax.inference import outcome, parts
from gdl_jax.inference.estimation import Part, find_parts, warn_unsettled
from gdl_jax.inference.frame import Frame, Levels, Scene
from gdl_jax.inference.output import write_result
from gdl_jax.inference.passes import find_residual
from gdl_jax.inference.progress import Progress, ignore, shares
from gdl_jax.inference.settings import Region, Settings, bundled
from gdl_jax.inference.tiling import Job
from gdl_jax.inference.usable import Usable
from gdl_jax.noise.model import NoiseModel

# Of a picture's range. Below it `color` loses more fine colour detail than it removes noise.
FAINT_NOISE = 0.01
_REGION_MARGIN, _REGION_GRID = 96, 32


class Report(NamedTuple):
    """What was found in a plane."""

    noise: NoiseModel
    split: str = ""
    missing: int = 0  # pixels that were not picture
    outliers: int = 0
    axis: str = ""  # along which it was offered neighbours
    shared: bool = False  # whether it drew on them


class Pass(NamedTuple):
    """A part of a plane, and what the network found in a window on it."""

    part: Part  # with the noise that was removed
    window: Region
    levels: Levels
    job: Job
    found: tuple[Frame, Scene, np.ndarray] | None  # the last is the residual


class Plane(NamedTuple):
    split: parts.Split
    passes: list[Pass]
    missing: int
    shared: bool = False


def first_pass(
    usable: Usable,
    noise: NoiseModel | None,
    settings: Settings,
    region: Region,
    progress: Progress,
    exact_size: bool = False,
) -> Plane:
    """Denoise a region of a plane on its own. Without `noise`, that is estimated."""
    split, found = find_parts(usable, noise, settings)
    step = shares(progress, len(found))
    passes = [_pass(part, region, settings, step(n), exact_size) for n, part in enumerate(found)]
    return Plane(split, passes, 0 if usable.missing is None else int(usable.missing.any(-1).sum()))


def write_plane(plane: Plane, out: np.ndarray, settings: Settings) -> Report:
    """Overwrite the region in `out`, a copy of the plane in the output's type."""
    outliers = 0
    for part, window, levels, _, found in plane.passes:
        seen = part.usable.part(window)
        removed = np.broadcast_to(np.float32(0), seen.filled.shape)
        if found:
            removed = found[0].removed(seen.filled, *found[1:])
        kept = seen._replace(outliers=None).excluded if settings.hot_pixels else seen.excluded
        target = (out if plane.split is parts.GRAY else out[part.where])[window]
        write_result(target, seen.filled, removed, levels, kept, (window[0].start, window[1].start))
        outliers += 0 if part.usable.outliers is None else int(part.usable.outliers.sum())
    noise = NoiseModel.of_channels([one.part.noise for one in plane.passes])
    return Report(noise, plane.split.description, plane.missing, outliers, shared=plane.shared)


def with_margin(span: slice, step: int = 1) -> slice:
    """Rows or columns, of every `step`-th pixel, with those around that their result depends on."""
    start = (span.start // step - _REGION_MARGIN) // _REGION_GRID * _REGION_GRID
    return slice(max(0, start), span.stop // step + _REGION_MARGIN)


def _pass(
    part: Part, region: Region, settings: Settings, progress: Progress, exact_size: bool
) -> Pass:
    noise, step = part.noise, part.where[0].step or 1
    window = with_margin(region[0], step), with_margin(region[1], step)
    model = settings.model or bundled(default_model(part, settings.strength))
    mean = None if settings.mean is None else settings.mean[part.where[2]]
    levels = Levels.of(part.usable, model.architecture.channels, mean)
    job = Job(model, exact_size, progress)
    if settings.sigma is not None:
        _check_units(noise, levels)
    for _ in range(2):
        if not noise.sigma * settings.strength or (levels.low == levels.high).all():
            return Pass(part._replace(noise=noise), window, levels, job, None)
        frame = Frame(levels, noise, settings.strength)
        scene = frame.scene(part.usable.filled, window)
        residual, better = find_residual(job, scene, settings.ensemble), None
        if settings.sigma is None and settings.estimator == "auto":
            excluded = part.usable.part(window).excluded
            better = outcome.corrected(noise, scene, residual, excluded, settings.strength)
        if better is None:
            return Pass(part._replace(noise=noise), window, levels, job, (frame, scene, residual))
        noise, job = better, job._replace(progress=ignore)
    warn_unsettled("its noise cannot be told from the picture")
    return Pass(part._replace(noise=NoiseModel(0.0)), window, levels, job, None)


def default_model(part: Part, strength: float) -> str:
    picture = part.usable.filled
    if picture.shape[2] == 1:
        return "gray"
    span = float(picture.max()) - float(picture.min())
    return "gray" if part.noise.sigma * strength < FAINT_NOISE * span else "color"


def _check_units(noise: NoiseModel, levels: Levels) -> None:
    low, high = float(levels.low.min()), float(levels.high.max())
    if low < high and noise.gain is None and noise.sigma > max(levels.white, high - low):
        raise GdlError(
            f"sigma {noise.sigma:g} is more than the picture's whole range, {low:g} to {high:g}; "
            f"give it in the picture's own units, where {noise.sigma:g} of 255 is "
            f"{noise.sigma / 255 * levels.white:.3g}"
        )
