"""Denoise a picture file, or every picture in a folder."""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gdl_jax.cli.console import say
from gdl_jax.errors import GdlError, collected_noise_warnings

if TYPE_CHECKING:
    from gdl_jax.inference.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="IN", help="a file, a folder or an OME-Zarr store")
    add("-o", "--output", type=Path, required=True, metavar="OUT", help="a file or a folder")
    add("--dtype", help="of the output, in the same units; float32 leaves it unrounded")
    add("--residual", type=Path, help="also write what was removed, to this file or folder")
    add("--quality", type=int, help="of JPEG or AVIF output, 1 to 100 (default: a JPEG's own)")
    add("--stack", action="store_true", help="take a folder's numbered frames as one stack")
    add("--scheduler", metavar="ADDRESS", help="of a Dask cluster, for an OME-Zarr store")
    add("--overwrite", action="store_true", help="replace existing files")
    add_denoising_arguments(parser)


def add_denoising_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--axes", help="such as TYX or YXC, with S for RGB (default: the file's own)")
    add("--sigma", type=float, help="white noise's σ in the file's own units (default: estimated)")
    add("--strength", type=float, default=1.0, help="multiplies σ (default: 1)")
    add("--model", help="a model file or a bundled name (default: gray or color, as fits)")
    add("--estimator", choices=("auto", "mad", "pca"), default="auto", help="of the noise")
    add("--ensemble", action="store_true", help="average over 8 flips and turns, 8 times slower")
    add("--hot-pixels", action="store_true", help="replace isolated outliers, and not keep them")
    add("--independent", action="store_true", help="denoise each plane of a stack on its own")
    add("--no-data", type=float, metavar="VALUE", help="marks missing pixels (default: the file's)")
    add = parser.add_argument_group("a known sensor, in place of the estimate").add_argument
    add("--gain", type=float, help="the file's levels for each photoelectron")
    add("--offset", type=float, help="the level of black (default: 0)")
    add("--read-noise", type=float, help="σ at black, in the file's levels (default: 0)")


def settings_from(arguments: argparse.Namespace) -> "Settings":
    from gdl_jax.inference.settings import make_settings
    from gdl_jax.noise.model import NoiseModel

    sigma, dark = arguments.sigma, (arguments.offset, arguments.read_noise)
    if arguments.gain is not None:
        if sigma is not None:
            raise GdlError("give --sigma or --gain, not both")
        sigma = NoiseModel.poisson_gaussian(arguments.gain, *(value or 0 for value in dark))
    elif dark != (None, None):
        raise GdlError("--offset and --read-noise need --gain")
    options = ("strength", "estimator", "ensemble", "hot_pixels", "independent")
    return make_settings(
        sigma, arguments.model or None, **{name: getattr(arguments, name) for name in options}
    )


def run(arguments: argparse.Namespace) -> int:
    from gdl_jax.model.shrinkage.base import KINDS
    from gdl_jax.programs import kept_on_disk

    own = all(kind.__module__.startswith("gdl_jax.") for kind in KINDS.values())
    with kept_on_disk() if own else nullcontext():
        return _denoise(arguments)


def _denoise(arguments: argparse.Namespace) -> int:
    from gdl_jax.cli.folder import Paths, denoise_folder
    from gdl_jax.cli.store import denoise_zarr
    from gdl_jax.cli.summary import summary
    from gdl_jax.images import open_picture
    from gdl_jax.images.foreign import is_store
    from gdl_jax.inference.files import Task, denoise_files
    from gdl_jax.inference.output import check_dtype

    settings, source, overwrite = settings_from(arguments), arguments.input, arguments.overwrite
    dtype = None if arguments.dtype is None else check_dtype(arguments.dtype)
    if arguments.quality not in (None, *range(1, 101)):
        raise GdlError(f"--quality must be from 1 to 100, not {arguments.quality}")

    def process(group: list[Paths]) -> str:
        pictures = (
            open_picture(paths.source, arguments.axes, arguments.no_data) for paths in group
        )
        tasks = [
            Task(replace(picture, quality=arguments.quality), *paths[1:])
            for picture, paths in zip(pictures, group, strict=True)
        ]
        name = f"{group[0].source}" + f" and {len(group) - 1} more frames" * (len(group) > 1)
        with watched(name) as progress:
            denoised = denoise_files(tasks, settings, progress, dtype, overwrite=overwrite)
        output = next(paths.output for paths in group if paths.output)
        said = summary(denoised, dtype or tasks[0].picture.dtype, settings)
        return f"{name} -> {output.parent if len(group) > 1 else output}: {said}"

    if is_store(source):
        denoise_zarr(arguments, settings, dtype)
        return 0
    if arguments.scheduler or arguments.output.suffix == ".zarr":
        raise GdlError(f"--scheduler and .zarr output are for a Zarr store, which {source} is not")
    targets = arguments.output, arguments.residual
    if source.is_dir():
        folders = Paths(source, *targets)
        return denoise_folder(folders, process, stack=arguments.stack, overwrite=overwrite)
    if arguments.stack:
        raise GdlError(f"--stack takes a folder of numbered frames, and {source} is not a folder")
    say(process([Paths(source, *(t / source.name if t and t.is_dir() else t for t in targets))]))
    return 0


@contextmanager
def watched(name: str) -> Iterator[Callable[[float], None]]:
    """Show the progress of the work on a file, and then what it warned of."""
    from tqdm import tqdm

    shown = "{l_bar}{bar}| {elapsed}<{remaining}"
    with (
        tqdm(total=1, delay=2, leave=False, disable=None, bar_format=shown) as bar,
        collected_noise_warnings() as messages,
    ):

        def advance(done: float) -> None:
            bar.update(done - bar.n)

        yield advance
    for message in dict.fromkeys(messages):
        tqdm.write(f"gdl: {name}: {message}", sys.stderr)
