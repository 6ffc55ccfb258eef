"""Picture files: pixels in the file's own type and units, written back with their metadata.

Nothing here imports JAX, and a codec is imported when its format is first met.
"""

from gdl_jax.images.picture import Picture
from gdl_jax.images.reading import MAX_PIXELS, find_pictures, open_picture
from gdl_jax.images.unit import middle, read_unit, to_unit, white_level, white_levels, write_png
from gdl_jax.images.writing import check_writable, copy_picture, retyped, write_like, write_residual

__all__ = [
    "MAX_PIXELS",
    "Picture",
    "check_writable",
    "copy_picture",
    "find_pictures",
    "middle",
    "open_picture",
    "read_unit",
    "retyped",
    "to_unit",
    "white_level",
    "white_levels",
    "write_like",
    "write_png",
    "write_residual",
]
