"""Export a model, for pictures of any size, as a program that jax.export can load."""

import argparse
from pathlib import Path

from gdl_jax.atomic import atomic_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", default="gray", help="a model file or a bundled name (default: gray)")
    add("-o", "--output", type=Path, required=True, help="the file to write")
    add("--overwrite", action="store_true", help="replace an existing file")


def run(arguments: argparse.Namespace) -> None:
    from gdl_jax import export, load

    model = load(arguments.model)
    with atomic_path(arguments.output, overwrite=arguments.overwrite) as partial:
        partial.write_bytes(export(model).serialize(vjp_order=1))
    print(f"{arguments.output}: call(y (N, H, W, {model.architecture.channels}), sigma (N,))")
