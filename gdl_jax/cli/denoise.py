"""Denoise a picture file, or every picture in a folder."""

import argparse
import sys
from pathlib import Path

from gdl_jax.errors import GdlError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="IN", help="a file or a folder")
    add("-o", "--output", type=Path, required=True, metavar="OUT", help="a file or a folder")
    add("--sigma", type=float, help="white noise's σ in the file's own units (default: estimated)")
    add("--strength", type=float, default=1.0, help="multiplies σ (default: 1)")
    add("--model", help="a model file or a bundled name (default: gray or color, as fits)")
    add("--residual", type=Path, help="also write what was removed, to this file or folder")
    add("--estimator", choices=("auto", "mad", "pca"), default="auto", help="of the noise")
    add("--ensemble", action="store_true", help="average over 8 flips and turns, 8 times slower")
    add("--overwrite", action="store_true", help="replace existing files")


def run(arguments: argparse.Namespace) -> int:
    from gdl_jax.inference.denoise import make_settings
    from gdl_jax.inference.files import denoise_file

    settings = make_settings(
        arguments.sigma,
        arguments.model or None,
        arguments.strength,
        arguments.estimator,
        arguments.ensemble,
    )
    source, targets = arguments.input, (arguments.output, arguments.residual)

    def process(file: Path, output: Path, residual: Path | None) -> str:
        found = denoise_file(file, output, residual, settings, overwrite=arguments.overwrite)
        return f"{file} -> {output}: {found}"

    if not source.is_dir():
        print(process(source, *(t / source.name if t and t.is_dir() else t for t in targets)))
        return 0

    from tqdm import tqdm

    files = _inputs(source, [target for target in targets if target])
    failures = []
    for file in tqdm(files, unit="file", mininterval=0.5 if sys.stderr.isatty() else 30):
        try:
            tqdm.write(process(file, *(t and t / file.relative_to(source) for t in targets)))
        except (GdlError, OSError, MemoryError) as error:
            failures.append(str(error) if file.name in str(error) else f"{file}: {error}")
    if failures:
        print(
            f"gdl: {len(failures)} of {len(files)} files failed:",
            *failures,
            sep="\n  ",
            file=sys.stderr,
        )
    return 1 if failures else 0


def _inputs(folder: Path, targets: list[Path]) -> list[Path]:
    """The pictures in a folder, less earlier results in an output folder inside it."""
    from gdl_jax.images import find_pictures

    for target in targets:
        if target.is_file():
            raise GdlError(f"{folder} is a folder, so {target} must be one too")
    inner = [t.resolve() for t in targets if folder.resolve() in t.resolve().parents]
    files = find_pictures(folder)
    return [file for file in files if not any(t in file.resolve().parents for t in inner)]
