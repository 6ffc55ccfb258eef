"""The second stage of the bundled `color`: a garrote, and more of a camera's pictures."""

from dataclasses import replace

from gdl_jax.training.options import load_config

before = load_config("color")
config = replace(
    before,
    model=replace(before.model, shrinkage="garrote"),
    start_from="color",
    # GB82 is small, but has the fine colour detail that BSD's JPEG files lack.
    data=replace(before.data, train="bsd432+gb82+gb82", halved=0.2),
    noise=replace(before.noise, realistic=0.45, enlarge=4),
    optimizer=replace(before.optimizer, rate=0.4),
    steps=14_000,
    seed=3,
)
