"""Write one offline HTML page that shows inside a model, and its work on a picture."""

import argparse
import re
from pathlib import Path

from gdl_jax.atomic import atomic_path, refuse_existing
from gdl_jax.cli.denoise import add_denoising_arguments, settings_from, watched
from gdl_jax.errors import GdlError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--image", type=Path, help="a noisy picture to follow through the layers")
    add("--plane", type=int, default=0, help="of a stack, counted from 0 through the file")
    add("--region", type=_region, metavar="TOP:BOTTOM,LEFT:RIGHT", help="(default: the middle)")
    add("-o", "--output", type=Path, required=True, help="the page to write")
    add("--csv", type=Path, help="also write every atom's numbers")
    add("--overwrite", action="store_true", help="replace existing files")
    add_denoising_arguments(parser)


def _region(text: str) -> tuple[slice, ...]:
    if not (found := re.fullmatch(r"(\d*):(\d*),(\d*):(\d*)", text)):
        raise argparse.ArgumentTypeError(f"write it as 100:300,0:200, not {text}")
    top, bottom, left, right = (int(end) if end else None for end in found.groups())
    return slice(top, bottom), slice(left, right)


def run(arguments: argparse.Namespace) -> None:
    from gdl_jax import how_trained, load
    from gdl_jax.analysis.atoms import write_csv
    from gdl_jax.analysis.page.render import render
    from gdl_jax.analysis.trace import trace
    from gdl_jax.images import open_picture

    settings, image = settings_from(arguments), arguments.image
    refuse_existing(arguments.output, arguments.overwrite)
    if arguments.csv:
        if arguments.csv.resolve() == arguments.output.resolve():
            raise GdlError(f"the table needs a file of its own, not {arguments.csv}")
        refuse_existing(arguments.csv, arguments.overwrite)
    traced = None
    if image:
        picture = open_picture(image, arguments.axes, arguments.no_data)
        with watched(str(image)):
            traced = trace(picture, settings, arguments.plane, arguments.region)
    which = arguments.model or (traced.default_model if traced else "gray")
    model = load(which)
    with atomic_path(arguments.output, overwrite=arguments.overwrite) as page:
        html = render(model, Path(which).name, how_trained(which), image and image.name, traced)
        page.write_text(html, "utf-8", errors="replace")
        if arguments.csv:
            with atomic_path(arguments.csv, overwrite=arguments.overwrite) as table:
                write_csv(model, table)
    print(f"{arguments.output}: {traced.description}" if traced else arguments.output)
