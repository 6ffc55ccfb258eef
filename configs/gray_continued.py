"""The second stage of the bundled `gray` model. As it stands, it trains that model further."""

from dataclasses import replace

from gdl_jax.training.options import load_config

first = load_config("gray")
config = replace(
    first,
    model=replace(first.model, turned=False),
    start_from="gray",
    data=replace(first.data, batch=6),
    optimizer=replace(first.optimizer, rate=0.15),
    steps=18_000,
    seed=1,
)
