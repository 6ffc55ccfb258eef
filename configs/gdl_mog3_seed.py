"""The first stage of the bundled `gdl_mog3`: 128 turned subbands, taught by `gray`."""

from gdl_jax import Architecture
from gdl_jax.training.config import Config, Data, Noise, Optimizer

config = Config(
    model=Architecture(subbands=128, turned=True),
    data=Data(crop=44, batch=2),
    noise=Noise(sigma=(1, 52), skew=1.3),
    optimizer=Optimizer(method="soap", rate=0.6, clip=0.01),
    teacher="gray",
    teacher_share=0.8,
    steps=27_000,
    checkpoint_every=1000,
    log_every=200,
)
