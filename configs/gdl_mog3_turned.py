"""The first stage of the bundled `gdl_mog3`: 168 of its 169 subbands, as quarter turns of 42."""

from dataclasses import replace

from gdl_jax import Architecture
from gdl_jax.training.config import Noise
from gdl_jax.training.options import load_config

gray = load_config("gray")
config = replace(
    gray,
    model=Architecture(subbands=168, turned=True),
    noise=Noise(sigma=(1, 52), skew=1.3),
    optimizer=replace(gray.optimizer, rate=0.8),
    teacher="gray",
    teacher_share=0.7,
)
