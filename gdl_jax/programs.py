"""Traced programs kept on disk. JAX keeps compiled code there, but must trace to find it."""

import hashlib
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import jax

from gdl_jax.atomic import atomic_path
from gdl_jax.cores import cpu_cores

_folders: list[Path] = []


@contextmanager
def kept_on_disk() -> Iterator[None]:
    """Beside JAX's compiled code, if that is local. Only this package's own code may be traced."""
    folder = jax.config.jax_enable_compilation_cache and jax.config.jax_compilation_cache_dir
    _folders[:] = [Path(folder, "traced")] if folder and "://" not in folder else []
    try:
        yield
    finally:
        _folders.clear()


class Program:
    """As `jax.jit`, for a function that gives an array or a tuple of them."""

    def __init__(self, function: Callable, **compiler_options: Any) -> None:
        self.function, self.compiler_options = function, compiler_options
        self.jitted = jax.jit(function, compiler_options=compiler_options)
        self._loaded: dict[Any, Callable] = {}
        self._lock = threading.Lock()

    def __call__(self, *arguments: Any) -> Any:
        if not _folders:
            return self.jitted(*arguments)
        leaves, structure = jax.tree.flatten(arguments)
        signature = structure, tuple(map(jax.typeof, leaves))
        with self._lock:
            if signature not in self._loaded:
                self._loaded[signature] = self._load(*signature)
        return self._loaded[signature](*leaves)

    def _load(self, structure: Any, types: tuple[Any, ...]) -> Callable:
        name = self.function.__name__
        key = hashlib.sha256(repr((name, structure, types, _surroundings())).encode()).hexdigest()
        path = _folders[0] / f"{name}-{key}"
        try:
            stored = bytearray(zlib.decompress(path.read_bytes()))  # a checksum finds any damage
        except (OSError, zlib.error):
            flat = jax.jit(lambda *leaves: self.function(*structure.unflatten(leaves)))
            shapes = (jax.ShapeDtypeStruct(kind.shape, kind.dtype) for kind in types)
            stored = jax.export.export(flat)(*shapes).serialize()
            with suppress(OSError), atomic_path(path, overwrite=True) as partial:
                partial.write_bytes(zlib.compress(stored))
        exported = jax.export.deserialize(stored)
        return jax.jit(exported.call, compiler_options=self.compiler_options)


@cache
def _surroundings() -> tuple[Any, ...]:
    """All that a trace depends on besides its arguments."""
    sources = hashlib.sha256()
    for file in sorted(Path(__file__).parent.rglob("*.py")):
        sources.update(file.read_bytes())
    settings = jax.config.jax_enable_x64, jax.config.jax_default_matmul_precision
    return sources.hexdigest(), jax.__version__, jax.default_backend(), cpu_cores(), *settings
