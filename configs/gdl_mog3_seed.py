"""The first stage of the bundled `gdl_mog3`: half its layers and 96 subbands, taught by `gray`."""

from gdl_jax import Architecture
from gdl_jax.training.config import Config, Data, Noise, Optimizer

config = Config(
    model=Architecture(layers=15, subbands=96),
    data=Data(crop=40, batch=3),
    noise=Noise(sigma=(1, 55)),
    optimizer=Optimizer(method="soap", rate=0.7, clip=0.01),
    teacher="gray",
    steps=13_000,
    checkpoint_every=1000,
    log_every=200,
)
