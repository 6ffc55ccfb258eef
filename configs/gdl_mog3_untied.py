"""The second stage of the bundled `gdl_mog3`: the first, as the paper's 169 free subbands."""

from dataclasses import replace

from gdl_jax import Architecture
from gdl_jax.training.options import load_config

first = load_config("gdl_mog3_turned")
config = replace(
    first,
    model=Architecture(),
    start_from="runs/gdl_mog3_turned",
    optimizer=replace(first.optimizer, rate=0.08),
    teacher=None,
    teacher_share=1.0,
    steps=1500,
    seed=1,
)
