"""Write one offline HTML page that shows inside a model, and its work on a picture."""

import argparse
from pathlib import Path

from gdl_jax.atomic import atomic_path, refuse_existing
from gdl_jax.cli.denoise import add_denoising_arguments, settings_from
from gdl_jax.errors import GdlError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--image", type=Path, help="a noisy picture to follow through the layers")
    add("-o", "--output", type=Path, required=True, help="the page to write")
    add("--csv", type=Path, help="also write every atom's numbers")
    add("--overwrite", action="store_true", help="replace existing files")
    add_denoising_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from gdl_jax import how_trained, load
    from gdl_jax.analysis.atoms import write_csv
    from gdl_jax.analysis.page import render
    from gdl_jax.analysis.trace import trace
    from gdl_jax.images import open_picture

    settings, image = settings_from(arguments), arguments.image
    refuse_existing(arguments.output, arguments.overwrite)
    if arguments.csv:
        if arguments.csv.resolve() == arguments.output.resolve():
            raise GdlError(f"the table needs a file of its own, not {arguments.csv}")
        refuse_existing(arguments.csv, arguments.overwrite)
    traced = image and trace(open_picture(image, arguments.axes, arguments.no_data), settings)
    which = arguments.model or (traced.default_model if traced else "gray")
    model = load(which)
    with atomic_path(arguments.output, overwrite=arguments.overwrite) as page:
        html = render(model, Path(which).name, how_trained(which), image and image.name, traced)
        page.write_text(html, "utf-8", errors="replace")
        if arguments.csv:
            with atomic_path(arguments.csv, overwrite=arguments.overwrite) as table:
                write_csv(model, table)
    print(arguments.output)
