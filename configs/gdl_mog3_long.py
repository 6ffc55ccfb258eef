"""The third stage of the bundled `gdl_mog3`: longer, and with more weight on faint noise."""

from dataclasses import replace

from gdl_jax.training.options import load_config

before = load_config("gdl_mog3_wide")
config = replace(
    before,
    start_from="runs/gdl_mog3_wide",
    data=replace(before.data, batch=4, halved=0.15),
    noise=replace(before.noise, sigma=(0.3, 52), skew=1.3),
    optimizer=replace(before.optimizer, rate=0.45, sigma_power=1.8),
    teacher_share=0.85,
    minutes=125,
    seed=3,
)
