"""The last stage of the bundled `gdl_mog3`, with more weight on faint noise."""

from dataclasses import replace

from gdl_jax.training.options import load_config

before = load_config("gdl_mog3_continued")
config = replace(
    before,
    data=replace(before.data, crop=48, batch=4),
    noise=replace(before.noise, sigma=(0.3, 52), skew=1.5),
    optimizer=replace(before.optimizer, method="soap", rate=0.12, sigma_power=1.9),
    steps=6000,
    checkpoint_every=500,
    seed=3,
)
