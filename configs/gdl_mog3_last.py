"""The last stage of the bundled `gdl_mog3`, on a GPU: more crops a step, and more faint noise."""

from dataclasses import replace

from gdl_jax.training.options import load_config

before = load_config("gdl_mog3_continued")
config = replace(
    before,
    data=replace(before.data, crop=64, batch=24),
    noise=replace(before.noise, sigma=(0.5, 52), skew=1.4),
    optimizer=replace(before.optimizer, method="soap", rate=0.4, sigma_power=1.6),
    teacher_share=0.5,
    precision="tensorfloat32",
    minutes=7.25,
    checkpoint_every=1500,
    log_every=500,
    seed=3,
)
