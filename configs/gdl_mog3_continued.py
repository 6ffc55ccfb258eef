"""The last stage of the bundled `gdl_mog3`, which unties the quarter turns."""

from dataclasses import replace

from gdl_jax import Architecture
from gdl_jax.training.options import load_config

before = load_config("gdl_mog3_long")
config = replace(
    before,
    model=Architecture(),
    start_from="gdl_mog3",
    optimizer=replace(before.optimizer, method="adam", rate=0.02),
    minutes=None,
    steps=300,
    seed=1,
)
