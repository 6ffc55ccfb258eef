"""The pictures that a run trains and validates on, as pools on its devices."""

import hashlib
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
from jax.sharding import Mesh

from gdl_jax.data.pool import Pool, fill_pool
from gdl_jax.data.sources import open_source
from gdl_jax.errors import option
from gdl_jax.training.config import Config
from gdl_jax.training.devices import replicate
from gdl_jax.training.fitness import check_contrast, matched, stabilised

_VALIDATION_CROPS = 24
_VALIDATION_CROP = 128


def _with_sigma(sigma: float, name: str, plane: np.ndarray) -> tuple[np.ndarray, float]:
    return plane, sigma


class Feed:
    """The training pool for each step. Past the memory budget, the next loads in the background."""

    def __init__(self, config: Config, mesh: Mesh) -> None:
        data = config.data
        self._config, self._mesh = config, mesh
        self._source = open_source(
            data.train,
            config.model.channels,
            flag=option("config.data.train"),
            clean=data.clean,
            smallest=data.crop,
        )
        names = self._source.names
        digest = hashlib.sha256("\n".join(names).encode(errors="replace")).hexdigest()
        self.fingerprint = f"{len(names)} files, names {digest[:8]}"
        first, self._whole = self._fill(0)
        if config.supervision == "synthetic" and not config.custom.noise:
            check_contrast(first, config.noise.median)
        # A pool lasts until its crops have covered it about twice.
        self._steps_per_pool = max(1, 2 * len(first.pixels) // (data.batch * data.crop**2))
        self._number, self._pool = 0, replicate(first, mesh)
        self._loader = ThreadPoolExecutor(1)
        self._ahead: dict[int, Future[tuple[Pool, bool]]] = {}
        self.validation_config, self.validation_pool = self._validation(first)

    def pool(self, step: int) -> Pool:
        if self._whole:
            return self._pool
        number = step // self._steps_per_pool
        if number != self._number:
            loading = self._ahead.pop(number, None) or self._loader.submit(self._fill, number)
            self._number, self._pool = number, replicate(loading.result()[0], self._mesh)
        if number + 1 not in self._ahead:
            self._ahead = {number + 1: self._loader.submit(self._fill, number + 1)}
        return self._pool

    def _fill(self, number: int) -> tuple[Pool, bool]:
        config, data = self._config, self._config.data
        prepare = {"sure": stabilised, "pairs": matched}.get(config.supervision)
        if data.sigma is not None:
            prepare = partial(_with_sigma, data.sigma / 255)
        return fill_pool(self._source, (config.seed, number), data.memory_gb, data.crop, prepare)

    def _validation(self, first: Pool) -> tuple[Config, Pool]:
        """Fixed crops. Noise, where it is added, is white and at the median training level."""
        config, data = self._config, self._config.data
        named = data.validation or ("kodak24" if "bsd432" in data.train.split("+") else None)
        pool, on_devices = first, self._pool
        if named:
            source = open_source(
                named, config.model.channels, flag=option("config.data.validation")
            )
            pool, _ = fill_pool(source, (0,), data.memory_gb, _VALIDATION_CROP)
            on_devices = replicate(pool, self._mesh)
            config = replace(config, loss="mse", data=replace(data, clean=None, sigma=None))
        crop = int(min(_VALIDATION_CROP, *pool.height[: pool.count], *pool.width[: pool.count]))
        middle = data.sigma or config.noise.median
        data = replace(config.data, crop=crop, batch=_VALIDATION_CROPS, symmetries=1)
        noise = replace(config.noise, sigma=(middle,), realistic=0.0)
        return replace(config, data=data, noise=noise), on_devices
