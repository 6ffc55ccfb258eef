"""`denoise` of a Dask array."""

from typing import Any

import dask
import dask.array as da
import numpy as np

from gdl_jax.inference.pieces import Index, Pieces
from gdl_jax.inference.planes import Planes
from gdl_jax.inference.settings import Settings


def lazily(planes: Planes, settings: Settings, dtype: np.dtype) -> Any:
    """Only the survey of the noise is computed now."""
    pieces = Pieces.of(planes, settings, dtype)
    shared = dask.delayed(pieces, traverse=False)

    def lazy(piece: Index) -> Any:
        result = dask.delayed(Pieces.denoise)(shared, planes.source[pieces.needs(piece)], piece)
        return da.from_delayed(result, [span.stop - span.start for span in piece], dtype)

    return da.block(np.frompyfunc(lazy, 1, 1)(pieces.grid()).tolist())
