"""Denoise every image in an OME-Zarr store into another store, a piece at a time.

The result grows under another name, without its OME metadata, and notes each finished piece.
"""

import json
import shutil
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import dask
import filelock
import jax
import numpy as np
import zarr

from gdl_jax.errors import GdlError, option
from gdl_jax.images.axes import UNNAMED, Layout
from gdl_jax.images.foreign import is_store
from gdl_jax.images.picture import reading
from gdl_jax.inference.pieces import Index, Pieces, grid_of
from gdl_jax.inference.planes import Planes
from gdl_jax.inference.settings import Settings

Runner = Callable[[str, list[Any]], None]  # computes a named stage's delayed tasks


class Options(NamedTuple):
    settings: Settings
    axes: str | None = None
    no_data: float | None = None
    dtype: np.dtype | None = None


def denoise_store(
    source: Path, output: Path, options: Options, run: Runner, *, overwrite: bool = False
) -> list[Pieces]:
    """Returns what was found for each image."""
    source, output = source.resolve(), output.resolve()
    if output.is_relative_to(source) or source.is_relative_to(output):
        raise GdlError(f"{output} and {source} must be separate stores")
    if output.exists() and not (overwrite and is_store(output)):
        way = f"pass {option('overwrite', True)} to replace it"
        raise GdlError(f"{output} exists; {way if is_store(output) else 'it is no store'}")
    with reading(source):
        root = zarr.open_group(source, mode="r", use_consolidated=False)
        nodes = {"": root, **dict(sorted(root.members(max_depth=None)))}
        pyramids = list(_pyramids(nodes))
    if not pyramids:
        raise GdlError(f"{source} holds no OME-Zarr image")
    work = output.with_name(f"{output.name}.unfinished")
    work.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(work / "lock", timeout=0):
            _claim(work, source, options)
            rewritten = {path for _, levels in pyramids for path in levels}
            _copy_all_but(nodes, rewritten, source, work / "store")
            found = [_write_pyramid(nodes, *pyramid, work, options, run) for pyramid in pyramids]
            for path, node in nodes.items():
                if isinstance(node, zarr.Group):
                    zarr.open_group(work / "store" / path).attrs.put(node.attrs.asdict())
            if output.exists():
                output.rename(work / "replaced")
            (work / "store").rename(output)
    except filelock.Timeout:
        raise GdlError(f"another process is writing {output}") from None
    shutil.rmtree(work)
    return found


def _pyramids(nodes: dict[str, Any]) -> Iterator[tuple[str, list[str]]]:
    """The axes of each image, and the paths of its levels from the finest. Labels are no images."""
    for path, node in nodes.items():
        ome = node.attrs.get("ome", node.attrs)
        if "image-label" in ome or "labels" in path.split("/"):
            continue
        for scales in ome.get("multiscales", ()):
            kinds = {"time": "T", "channel": "C"}
            named = [axis if isinstance(axis, dict) else {"name": axis} for axis in scales["axes"]]
            letters = [kinds.get(axis.get("type", ""), axis["name"].upper()) for axis in named]
            axes = "".join(a if a in set("TCZ") else UNNAMED for a in letters[:-2]) + "YX"
            yield axes, [f"{path}/{level['path']}".lstrip("/") for level in scales["datasets"]]


def _claim(work: Path, source: Path, options: Options) -> None:
    """Keep the pieces of an earlier run only if it had this source and these options."""
    changed = max(file.stat().st_mtime_ns for file in source.rglob("*"))
    weights = b"".join(np.asarray(x).tobytes() for x in jax.tree.leaves(options.settings.model))
    plain = options._replace(settings=options.settings._replace(model=None))
    job = json.dumps([str(source), changed, repr(plain), zlib.crc32(weights)])
    if not (record := work / "job.json").exists() or record.read_text() != job:
        for folder in ("store", "done"):
            shutil.rmtree(work / folder, ignore_errors=True)
        record.write_text(job)
    (work / "done").mkdir(exist_ok=True)


def _copy_all_but(nodes: dict[str, Any], levels: set[str], source: Path, store: Path) -> None:
    """Groups without their attributes, and other arrays and files, such as labels, as they are."""
    for path, node in nodes.items():
        if isinstance(node, zarr.Group):
            zarr.open_group(store / path, mode="a", zarr_format=node.metadata.zarr_format)
            for file in (source / path).iterdir():
                if file.is_file() and file.name != "zarr.json" and not file.name.startswith(".z"):
                    shutil.copyfile(file, store / path / file.name)
        elif path not in levels:
            shutil.copytree(
                source / path, store / path, dirs_exist_ok=True, copy_function=shutil.copyfile
            )


def _write_pyramid(
    nodes: dict[str, Any], axes: str, levels: list[str], work: Path, options: Options, run: Runner
) -> Pieces:
    finer = nodes[levels[0]]
    if finer.dtype.kind not in "iuf":
        raise GdlError(f"{levels[0]} holds {finer.dtype} values, not integers or floats")
    planes = Planes(finer, Layout.of(finer.shape, options.axes or axes), options.no_data)
    pieces = Pieces.of(planes, options.settings, options.dtype or finer.dtype)
    for number, path in enumerate(levels):
        target = _array_like(nodes[path], work / "store" / path, pieces)
        make = (
            partial(_shrunk, finer, target.shape) if number else partial(_denoised, finer, pieces)
        )
        grid = grid_of(target.shape, target.chunks if number else pieces.shape)
        notes = (work / "done" / f"{path.replace('/', '-')}-{n}" for n in range(grid.size))
        write = dask.delayed(partial(_write_piece, make, target))
        tasks = zip(grid.flat, notes, strict=True)
        run(path, [write(piece, note) for piece, note in tasks if not note.exists()])
        finer = target
    return pieces


def _array_like(like: Any, path: Path, pieces: Pieces) -> Any:
    """With the same chunks where no two pieces would then share one."""
    if (path / "zarr.json").exists() or (path / ".zarray").exists():
        return zarr.open_array(path, mode="r+")
    chunks = tuple(
        next(n for n in range(min(chunk, piece), 0, -1) if piece >= length or piece % n == 0)
        for chunk, piece, length in zip(like.chunks, pieces.shape, like.shape, strict=True)
    )
    version, same = like.metadata.zarr_format, pieces.dtype == like.dtype
    form = {"dimension_names": like.metadata.dimension_names} if version == 3 else {}
    return zarr.create_array(
        path,
        shape=like.shape,
        dtype=pieces.dtype,
        chunks=chunks,
        compressors=like.compressors if same else "auto",
        fill_value=like.fill_value if same else 0,
        zarr_format=version,
        attributes=like.attrs.asdict(),
        chunk_key_encoding={"name": "default" if version == 3 else "v2", "separator": "/"},
        **form,
    )


def _write_piece(
    make: Callable[[Index], np.ndarray], target: Any, piece: Index, note: Path
) -> None:
    target[piece] = make(piece)
    note.touch()


def _denoised(source: Any, pieces: Pieces, piece: Index) -> np.ndarray:
    return pieces.denoise(source[pieces.needs(piece)], piece)


def _shrunk(finer: Any, shape: tuple[int, ...], piece: Index) -> np.ndarray:
    """A piece of a coarser level, as means of the finer one's pixels."""
    edges = []
    for span, coarse, fine in zip(piece, shape, finer.shape, strict=True):
        whole = [
            n for n in (fine // coarse, -(-fine // coarse)) if n and abs(fine / n - coarse) < 1
        ]
        edges.append(
            (np.arange(span.start, span.stop + 1) * (whole or [fine / coarse])[0])
            .astype(int)
            .clip(max=fine)
        )
    means = finer[tuple(slice(along[0], along[-1]) for along in edges)]
    for axis, along in enumerate(edges):
        counts = np.diff(along).reshape(-1, *[1] * (len(shape) - axis - 1))
        means = np.add.reduceat(means, along[:-1] - along[0], axis, float) / counts
    return means if finer.dtype.kind == "f" else np.rint(means)
