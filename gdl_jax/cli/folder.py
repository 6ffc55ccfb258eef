"""`gdl denoise` over a folder: which files, in which groups, and what became of them."""

import math
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from gdl_jax.cli.console import say
from gdl_jax.errors import GdlError
from gdl_jax.images import find_pictures, open_picture
from gdl_jax.images.foreign import way_to_convert
from gdl_jax.inference.workers import in_parallel, workers_for


class Paths(NamedTuple):
    source: Path
    output: Path | None  # None if it is finished
    residual: Path | None


def denoise_folder(
    folders: Paths, process: Callable[[list[Paths]], str], *, stack: bool, overwrite: bool
) -> int:
    """Returns the exit status."""
    files = _inputs(folders)
    foreign = {file: way for file in files if (way := way_to_convert(file))}
    readable = [file for file in files if file not in foreign]
    # A camera saves a raw file beside the JPEG of the same picture.
    stems = {file.with_suffix("") for file in readable}
    failures = [
        f"{file}: {way}" for file, way in foreign.items() if file.with_suffix("") not in stems
    ]
    if twins := [file.name for file in foreign if file.with_suffix("") in stems]:
        say(f"Left for the picture of the same name: {', '.join(twins)}")
    groups = [
        [_paths(file, folders, overwrite) for file in group]
        for group in (_series(readable) if stack else [[file] for file in readable])
    ]
    to_do = [group for group in groups if any(paths.output for paths in group)]
    count = len(failures)

    def attempt(group: list[Paths]) -> str | Exception:
        try:
            return process(group)
        except (GdlError, OSError, MemoryError) as error:
            return error

    def outcomes() -> Generator[str | Exception]:
        for workers, run in groupby(to_do, _workers_for):
            tasks = [partial(attempt, group) for group in run]
            yield from in_parallel(tasks, min(workers, len(tasks)))

    bar = tqdm(to_do, unit="file", mininterval=0.5 if sys.stderr.isatty() else 30)
    with closing(outcomes()) as finished:
        for group, outcome in zip(bar, finished, strict=True):
            if isinstance(outcome, str):
                say(outcome)
                continue
            file, count = group[0].source, count + len(group)
            failures.append(str(outcome) if file.name in str(outcome) else f"{file}: {outcome}")
    if skipped := sum(paths.output is None for group in groups for paths in group):
        say(f"Skipped {skipped} of {len(files)} files as finished; --overwrite does them again.")
    if failures:
        print(f"gdl: {count} of {len(files)} files failed:", *failures, sep="\n  ", file=sys.stderr)
    return 1 if failures else 0


def _workers_for(group: list[Paths]) -> int:
    """Small files get a core each, and a large one gets them all."""
    try:
        pages = open_picture(group[0].source).pages
    except (GdlError, OSError):  # which its own turn reports
        return workers_for()
    return workers_for(len(group) * sum(math.prod(page.shape) for page in pages))


def _inputs(folders: Paths) -> list[Path]:
    """The pictures in a folder, less earlier results in an output folder inside it."""
    folder, targets = folders.source, list(filter(None, folders[1:]))
    for target in targets:
        if target.is_file():
            raise GdlError(f"{folder} is a folder, so {target} must be one too")
    inner = [t.resolve() for t in targets if folder.resolve() in t.resolve().parents]
    files = find_pictures(folder, foreign=True)
    return [file for file in files if not any(t in file.resolve().parents for t in inner)]


def _paths(file: Path, folders: Paths, overwrite: bool) -> Paths:
    output, residual = (
        folder and folder / file.relative_to(folders.source) for folder in folders[1:]
    )

    def finished(result: Path) -> bool:
        made = result.is_file() and file.is_file() and not result.samefile(file)
        return made and result.stat().st_mtime >= file.stat().st_mtime

    if not overwrite and all(map(finished, filter(None, (output, residual)))):
        return Paths(file, None, None)
    return Paths(file, output, residual)


def _series(files: list[Path]) -> list[list[Path]]:
    """Files whose names differ only by a number, in its order."""
    found = defaultdict(list)
    for file in files:
        numbers = tuple(map(int, re.findall(r"\d+", file.stem)))
        found[file.parent, file.suffix, *re.split(r"\d+", file.stem)].append((numbers, file))
    for frames in found.values():
        if sum(len(set(column)) > 1 for column in zip(*dict(frames), strict=True)) > 1:
            raise GdlError(
                f"more than one number changes from {min(frames)[1]} to {max(frames)[1].name}; "
                "--stack needs each series in a folder of its own"
            )
    return [[file for _, file in sorted(frames)] for frames in found.values()]
