"""An example for a GPU: `gray` trained further, with a garrote and more microscope pictures."""

from dataclasses import replace

from gdl_jax.training.options import load_config

before = load_config("gray_continued")
config = replace(
    before,
    model=replace(before.model, shrinkage="garrote"),
    start_from="gray",
    data=replace(before.data, crop=64, batch=32),
    noise=replace(before.noise, realistic=0.3, enlarge=4),
    optimizer=replace(before.optimizer, rate=0.9),
    precision="tensorfloat32",
    minutes=7.5,
    checkpoint_every=2500,
    log_every=500,
    seed=3,
)
