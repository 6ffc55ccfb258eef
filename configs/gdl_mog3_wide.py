"""The second stage of the bundled `gdl_mog3`: the first, grown to 168 turned subbands."""

from dataclasses import replace

from gdl_jax.training.options import load_config

first = load_config("gdl_mog3_seed")
config = replace(
    first,
    model=replace(first.model, subbands=168),
    start_from="runs/gdl_mog3_seed",
    data=replace(first.data, crop=48),
    optimizer=replace(first.optimizer, rate=0.4),
    steps=30_000,
    seed=2,
)
