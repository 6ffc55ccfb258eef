"""The last stage of the bundled `gray`: a garrote, and more of a microscope's pictures."""

from dataclasses import replace

from gdl_jax.training.options import load_config

before = load_config("gray_continued")
config = replace(
    before,
    model=replace(before.model, shrinkage="garrote"),
    start_from="gray",
    data=replace(before.data, crop=56, batch=6, halved=0.1),
    noise=replace(before.noise, realistic=0.22, enlarge=4),
    optimizer=replace(before.optimizer, rate=0.45),
    minutes=82,
    seed=3,
)
