"""An array in a temporary file, so that a stack of any length takes the memory of one plane."""

import math
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np


@dataclass(frozen=True)
class Spool:
    file: IO[bytes]
    dtype: np.dtype
    shape: tuple[int, ...]

    def _mapped(self) -> np.ndarray:
        """Afresh for each access, so that what was touched does not stay resident."""
        return np.memmap(self.file, self.dtype, "r+", shape=self.shape)

    def __getitem__(self, index: Any) -> np.ndarray:
        return np.array(self._mapped()[index])

    def __setitem__(self, index: Any, values: np.ndarray) -> None:
        self._mapped()[index] = values

    def paged(self, shape: tuple[int, ...]) -> "Spool":
        """The same numbers, as a sequence of pages of this shape."""
        return Spool(self.file, self.dtype, (math.prod(self.shape) // math.prod(shape), *shape))


@contextmanager
def spooled(
    pages: Iterable[np.ndarray], dtype: np.dtype, shape: tuple[int, ...], folder: Path | None
) -> Iterator[Spool]:
    """Written in full before it is mapped, so that a full disk is an error and not a crash."""
    with tempfile.TemporaryFile(dir=folder) as file:
        for page in pages:
            file.write(np.ascontiguousarray(page).data)
        file.flush()
        yield Spool(file, dtype, shape)
