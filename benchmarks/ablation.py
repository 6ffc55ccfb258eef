"""Turning off a step of `denoise`, to show what it is worth."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from typing import Any
from unittest.mock import patch

from gdl_jax.inference.tile import tile_residual
from gdl_jax.programs import Program

STEPS: dict[str, tuple[str, Any]] = {
    "half-size": ("inference.passes.BLOTCHY", float("inf")),
    "faint-colour": ("inference.plane.FAINT_NOISE", 0),
    "margin": ("inference.frame.CORRELATED_MARGIN", 0),
    "plausible-share": ("inference.plausible.plausible_share", lambda *_: 1),
    "lost-colour": ("inference.plausible.lost_colour", lambda *_: 0),
    "strong-detail": ("inference.plausible.share_under_detail", lambda *_: 1),
    "contrast-limit": ("inference.frame.MOST_CONTRAST", 1e9),
    "camera-grain": ("noise.blind.camera_grain", lambda *_: None),
    "jpeg": ("noise.jpeg.find_quantisation", lambda _: None),
    "coarse-doubt": ("noise.blind.COARSE_DOUBT", 0),
    "check": ("inference.outcome.corrected", lambda *_: None),
}


@contextmanager
def without(*steps: str) -> Iterator[None]:
    with ExitStack() as stack:
        for name, value in (STEPS[step] for step in steps):
            stack.enter_context(patch(f"gdl_jax.{name}", value))
        if any(STEPS[step][0].startswith("inference.plausible.") for step in steps):
            # These are compiled in, and JAX traces again only for a function that it has not seen.
            function = wraps(tile_residual.function)(lambda *tile: tile_residual.function(*tile))
            fresh = Program(function, **tile_residual.compiler_options)
            stack.enter_context(patch("gdl_jax.inference.tiling.tile_residual", fresh))
        yield
