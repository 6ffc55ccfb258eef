"""The last stage of the bundled `color`, on a GPU: a garrote, and more camera pictures."""

from dataclasses import replace

from gdl_jax.training.options import load_config

before = load_config("color")
config = replace(
    before,
    model=replace(before.model, shrinkage="garrote"),
    start_from="color",
    # GB82 is small, but has the fine colour detail that BSD's JPEG files lack.
    data=replace(before.data, train="bsd432+gb82+gb82", halved=0.2, crop=64, batch=24),
    noise=replace(before.noise, realistic=0.45, enlarge=4),
    optimizer=replace(before.optimizer, rate=0.9),
    precision="tensorfloat32",
    minutes=7.25,
    checkpoint_every=1500,
    log_every=500,
    seed=3,
)
