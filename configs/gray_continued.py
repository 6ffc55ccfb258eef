"""The second stage of the bundled `gray`, with context. As it stands, it trains that further."""

from dataclasses import replace

from gdl_jax.training.options import load_config

first = load_config("gray")
config = replace(
    first,
    model=replace(first.model, context=16),
    start_from="gray",
    data=replace(first.data, crop=56),
    optimizer=replace(first.optimizer, rate=0.65),
    steps=60_000,
    seed=2,
)
