"""The bundled `color` model: one network for σ from 1 to 75, white or not. Sized for a GPU."""

from dataclasses import replace

from gdl_jax.training.options import load_config

gray = load_config("gray")
config = replace(
    gray,
    model=replace(gray.model, layers=12, subbands=96, channels=3),
    # GB82 is small, but has the fine colour detail that BSD's JPEG files lack.
    data=replace(gray.data, train="bsd432+gb82+gb82", halved=0.2),
    noise=replace(gray.noise, realistic=0.45),
)
