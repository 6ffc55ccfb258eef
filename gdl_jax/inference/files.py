"""Denoise a picture file into another, one plane at a time."""

import tempfile
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from gdl_jax import images
from gdl_jax.atomic import atomic_path, refuse_existing
from gdl_jax.errors import GdlError
from gdl_jax.inference.denoise import Settings, denoise_in_place
from gdl_jax.noise.model import NoiseModel


def denoise_file(
    source: Path, output: Path, residual: Path | None, settings: Settings, *, overwrite: bool
) -> str:
    """Write the denoised file and perhaps what was removed, and describe the noise."""
    picture = images.open_picture(source)
    images.check_writable(picture, output)
    if residual is not None:
        if residual.resolve() in (source.resolve(), output.resolve()):
            raise GdlError(f"the residual needs a file of its own, not {residual}")
        images.check_writable(picture, residual, residual=True)
        refuse_existing(residual, overwrite)
    found: list[NoiseModel] = []
    # The output lands last, since it may replace the source that the residual is modelled on.
    with atomic_path(output, overwrite=overwrite) as partial, tempfile.TemporaryFile() as spool:

        def planes() -> Iterator[np.ndarray]:
            count = picture.plane_count
            for plane in tqdm(
                picture.planes(),
                total=count,
                unit="plane",
                delay=2,
                leave=False,
                disable=count == 1 or None,
            ):
                result = plane.copy()
                found.append(denoise_in_place(result, settings, count))
                if residual is not None:
                    np.save(spool, _difference(plane, result))
                yield result

        if 0 in (settings.sigma, settings.strength):
            deque(planes(), maxlen=0)
            images.copy_picture(picture, partial)  # even a JPEG's pixels stay the same
        else:
            images.write_like(picture, partial, planes())
        if residual is not None:
            spool.seek(0)
            removed = (np.load(spool) for _ in range(picture.plane_count))
            images.write_residual(picture, residual, removed, overwrite=overwrite)
    return _summary(found)


def _difference(plane: np.ndarray, result: np.ndarray) -> np.ndarray:
    kind = np.result_type(plane.dtype, np.float32)
    zeros = np.zeros(plane.shape, np.float32)
    return np.subtract(
        plane, result, out=zeros, where=np.isfinite(plane), dtype=kind, casting="unsafe"
    )


def _summary(found: list[NoiseModel]) -> str:
    ranked = sorted(found, key=lambda noise: noise.sigma)
    if ranked[-1].sigma == 0:
        return "no noise removed"
    if len(ranked) == 1:
        return str(ranked[0])
    spread = f"σ {ranked[0].sigma:.3g} to {ranked[-1].sigma:.3g}"
    return f"{len(ranked)} planes, {spread}; the median plane has {ranked[len(ranked) // 2]}"
