"""The second stage of the bundled `color` model. As it stands, it trains that model further."""

from dataclasses import replace

from gdl_jax.training.config import Optimizer
from gdl_jax.training.options import load_config

first = load_config("color")
config = replace(
    first,
    start_from="color",
    data=replace(first.data, halved=0.25),
    optimizer=Optimizer(method="soap", rate=0.55, clip=0.01),
    steps=14_000,
    seed=1,
)
