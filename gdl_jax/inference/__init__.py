"""Denoising arrays of any size, type and units."""
