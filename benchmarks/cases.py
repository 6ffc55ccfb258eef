"""What users call. Each case gives its seconds, and imports what it needs in its own process."""

import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from timeit import repeat
from typing import Any

import numpy as np

from benchmarks.timing import noisy_picture, seconds

PICTURE = (322, 482)  # a BSD68 picture, padded to the stride
Shape = tuple[int, ...]


def config(overrides: dict[str, str], name: str = "gdl_mog3") -> Any:
    from gdl_jax.training.options import load_config

    return load_config(name, overrides)


def matrix_product(side: int) -> float:
    import jax

    square = jax.device_put(noisy_picture(side, side))
    product = jax.jit(partial(jax.numpy.matmul, precision="highest"))
    return min(repeat(lambda: product(square, square).block_until_ready(), number=1, repeat=16))


def inference(
    overrides: dict[str, str], name: str = "gdl_mog3", size: Shape = PICTURE, grad: bool = False
) -> float:
    """`apply` under `jit`, or its gradient with respect to the weights."""
    import jax

    import gdl_jax

    options = config(overrides, name)
    mask = gdl_jax.bayer_mask(*size) if options.noise.bayer else None
    model, y = gdl_jax.initialise(options.model), noisy_picture(*size, options.model.channels)
    apply = partial(gdl_jax.apply, precision=options.precision, scan=options.scan)
    run = jax.jit(jax.grad(lambda *inputs: (apply(*inputs) ** 2).mean()) if grad else apply)
    inputs = jax.device_put((model, y, 0.1, mask))
    return seconds(lambda: jax.block_until_ready(run(*inputs)), 2)


def training(overrides: dict[str, str], name: str = "gdl_mog3") -> float:
    """A step of train.py, from its own log."""
    from gdl_jax.cli import main

    every = 100 if shutil.which("nvidia-smi") else 1
    options = {"data.train": "builtin", "steps": 4 * every, "log_every": every} | overrides
    with tempfile.TemporaryDirectory() as workdir:
        flags = [f"--config.{option}={value}" for option, value in options.items()]
        main(["train", f"--config={name}", f"--workdir={workdir}", *flags])
        lines = map(json.loads, Path(workdir, "log.jsonl").read_text().splitlines())
        return median(np.diff([line["seconds"] for line in lines if "loss" in line])) / every


def denoise(shape: Shape, sigma: float | None = None, independent: bool = False) -> float:
    import gdl_jax

    picture = noisy_picture(*shape)
    return seconds(partial(gdl_jax.denoise, picture, sigma, independent=independent), 1)


def lazy(shape: Shape) -> float:
    import dask.array as da

    import gdl_jax

    stack = da.from_array(noisy_picture(*shape), (1, -1, -1))
    return seconds(lambda: da.compute(gdl_jax.denoise(stack)), 1)


def preview(shape: Shape) -> float:
    """What the napari panel runs when its strength moves."""
    from gdl_jax.images.axes import Layout
    from gdl_jax.inference.pieces import Pieces
    from gdl_jax.inference.planes import Planes
    from gdl_jax.inference.settings import Settings

    picture, strengths = noisy_picture(*shape), np.random.default_rng(0)
    pieces = Pieces.of(Planes(picture, Layout.of(shape, None)), Settings(), picture.dtype)

    def moved() -> None:
        settings = Settings(strength=strengths.uniform(0.7, 1.3))
        replace(pieces, settings=settings).denoise(picture, pieces.grid().item())

    return seconds(moved, 3)


def estimate(shape: Shape) -> float:
    import gdl_jax

    return seconds(partial(gdl_jax.estimate_noise, np.atleast_3d(noisy_picture(*shape))), 3)


def command(shapes: list[Shape], words: str = "denoise in -o out") -> float:
    """`gdl` as a whole process, the second time, on in/0.tif and so on. Three axes are a stack."""
    import tifffile

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in").mkdir()
        for number, shape in enumerate(shapes):
            levels = (20_000 * (noisy_picture(*shape) + 1)).astype(np.uint16)
            tifffile.imwrite(Path(folder, f"in/{number}.tif"), levels)
        if "in.zarr" in words:
            import ngff_zarr

            image = ngff_zarr.to_multiscales(ngff_zarr.to_ngff_image(levels), [])
            ngff_zarr.to_ngff_zarr(Path(folder, "in.zarr"), image)
        gdl = [str(Path(sys.executable).with_name("gdl")), *words.split(), "--overwrite"]
        run = partial(subprocess.run, gdl, cwd=folder, check=True, capture_output=True)
        run()  # which fills the cache of compiled code
        return median(repeat(run, number=1, repeat=3 if len(shapes) == 1 else 1))


def gabor_parameters(count: int) -> np.ndarray:
    """Cycles per pixel and angles."""
    return np.random.default_rng(0).uniform((0.05, 0), (0.45, np.pi), (count, 2))


def gabor_bank(count: int) -> float:
    """11×11 filters, whose envelopes have a standard deviation of 5/3."""
    import gdl_jax

    frequency, angle = gabor_parameters(count).T[..., None].astype(np.float32)
    omega = 2 * np.pi * frequency[..., None] * np.stack([np.sin(angle), np.cos(angle)], -1)
    atoms = gdl_jax.GaborParams(1 + 0 * angle, 0.6 * 0.5**0.5 + 0 * omega, omega, 0 * angle)
    return seconds(lambda: gdl_jax.gabor_bank(atoms, 11).block_until_ready(), 9)
