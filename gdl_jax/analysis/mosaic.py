"""A model's dictionary as one picture."""

import numpy as np

from gdl_jax.model.parameters import Model, generate_filters


def dictionary(model: Model) -> np.ndarray:
    """D's filters, (M, P, P, C)."""
    return np.moveaxis(np.asarray(generate_filters(model).synthesis)[-1], 1, -1)


def filter_pictures(model: Model) -> np.ndarray:
    """D's filters, each scaled into [0, 1] with 0 at mid-gray."""
    filters = dictionary(model)
    return 0.5 + 0.5 * filters / (np.abs(filters).max((1, 2, 3), keepdims=True) + 1e-20)


def dictionary_mosaic(model: Model) -> np.ndarray:
    """The (H, W, C) grid of D's filters, in reading order."""
    pictures = filter_pictures(model)
    columns = int(np.ceil(np.sqrt(len(pictures))))
    tiles = np.pad(
        pictures, [(0, -len(pictures) % columns), (0, 1), (0, 1), (0, 0)], constant_values=1
    )
    _, side, _, channels = tiles.shape
    grid = tiles.reshape(-1, columns, side, side, channels).swapaxes(1, 2)
    return grid.reshape(-1, columns * side, channels)[:-1, :-1]
