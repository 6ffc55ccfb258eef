"""`gdl denoise` of an OME-Zarr store, on this machine or a Dask cluster."""

import argparse
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from gdl_jax.cli.console import say
from gdl_jax.errors import GdlError
from gdl_jax.inference.settings import Settings

_PIECES_AT_ONCE = 2  # each already spreads over the cores, but for its reading and writing


def denoise_zarr(arguments: argparse.Namespace, settings: Settings, dtype: np.dtype | None) -> None:
    source: Path = arguments.input
    if not all(map(find_spec, ("zarr", "dask", "distributed"))):
        raise GdlError(f'{source} is a Zarr store, which needs: pip install "gdl-jax[zarr]"')
    if arguments.residual or arguments.stack or arguments.output.suffix != ".zarr":
        raise GdlError("a Zarr store is written as a .zarr store, without --residual or --stack")
    from gdl_jax.inference.ome_zarr import Options, denoise_store

    options = Options(settings, arguments.axes, arguments.no_data, dtype)
    with ExitStack() as stack:
        client = arguments.scheduler and stack.enter_context(_client(arguments.scheduler))
        run = _on_cluster(client) if client else _here
        found = denoise_store(source, arguments.output, options, run, overwrite=arguments.overwrite)
    for pieces in found:
        say(f"{source} -> {arguments.output}: {'; '.join(pieces.notes())}")


def _client(address: str) -> Any:
    from distributed import Client

    return Client(address, timeout=20, set_as_default=False)


def _here(level: str, tasks: list[Any]) -> None:
    import dask
    from tqdm.dask import TqdmCallback

    with TqdmCallback(desc=f"Level {level}", delay=2, disable=None, tqdm_class=tqdm):
        dask.compute(tasks, scheduler="threads", num_workers=_PIECES_AT_ONCE)


def _on_cluster(client: Any) -> Any:
    from distributed import as_completed

    def run(level: str, tasks: list[Any]) -> None:
        finished = as_completed(client.compute(tasks), loop=client.loop, with_results=True)
        for _ in tqdm(finished, f"Level {level}", len(tasks), delay=2, disable=None):
            pass

    return run
