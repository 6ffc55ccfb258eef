"""The third stage of the bundled `gdl_mog3`, which unties the quarter turns."""

from dataclasses import replace

from gdl_jax import Architecture
from gdl_jax.training.options import load_config

first = load_config("gdl_mog3_seed")
config = replace(
    first,
    model=Architecture(),
    start_from="gdl_mog3",
    optimizer=replace(first.optimizer, method="adam", rate=0.02),
    steps=300,
    seed=1,
)
