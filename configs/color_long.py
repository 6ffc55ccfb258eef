"""The last stage of the bundled `color`: two more layers, a fourth atom and larger batches."""

from dataclasses import replace

from gdl_jax.training.options import load_config

before = load_config("color_real")
config = replace(
    before,
    model=replace(before.model, layers=14, order=4),
    start_from="color",
    data=replace(before.data, batch=8, halved=0.15),
    noise=replace(before.noise, realistic=0.4),
    optimizer=replace(before.optimizer, rate=0.5),
    minutes=120,
    checkpoint_every=1000,
    seed=4,
)
