"""TIFF, whose reader and writer each have a module."""

from gdl_jax.images.formats.tiff_reader import read_header, read_metadata, read_pages
from gdl_jax.images.formats.tiff_writer import write

__all__ = ["read_header", "read_metadata", "read_pages", "write"]
