"""Write one offline HTML page that shows inside a model, and its work on a picture."""

import argparse
from pathlib import Path

from gdl_jax.atomic import atomic_path, refuse_existing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", default="gray", help="a model file or a bundled name (default: gray)")
    add("--image", type=Path, help="a noisy picture to follow through the layers")
    add("--sigma", type=float, help="its noise, out of 255 (default: estimated)")
    add("-o", "--output", type=Path, required=True, help="the page to write")
    add("--csv", type=Path, help="also write every atom's numbers")
    add("--overwrite", action="store_true", help="replace existing files")


def run(arguments: argparse.Namespace) -> None:
    from gdl_jax import how_trained, load
    from gdl_jax.analysis.atoms import write_csv
    from gdl_jax.analysis.page import render
    from gdl_jax.inference.denoise import check_amounts

    check_amounts(arguments.sigma, 1.0)
    if arguments.csv:
        refuse_existing(arguments.csv, arguments.overwrite)
    model, name = load(arguments.model), Path(arguments.model).name
    with atomic_path(arguments.output, overwrite=arguments.overwrite) as page:
        html = render(model, name, how_trained(arguments.model), arguments.image, arguments.sigma)
        page.write_text(html, "utf-8", errors="replace")
        if arguments.csv:
            with atomic_path(arguments.csv, overwrite=arguments.overwrite) as table:
                write_csv(model, table)
    print(arguments.output)
