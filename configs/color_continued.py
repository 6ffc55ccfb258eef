"""Trains the bundled `color` model further."""

from dataclasses import replace

from gdl_jax.training.options import load_config

first = load_config("color")
config = replace(
    first,
    start_from="color",
    optimizer=replace(first.optimizer, rate=0.55),
    steps=14_000,
    seed=1,
)
