"""The second stage of the bundled `gray` model. As it stands, it trains that model further."""

from dataclasses import replace

from gdl_jax.training.config import Optimizer
from gdl_jax.training.options import load_config

first = load_config("gray")
config = replace(
    first,
    start_from="gray",
    optimizer=Optimizer(method="soap", rate=0.35, clip=0.01),
    steps=54_000,
    seed=1,
)
