"""A small Gabor network that passes BM3D in a few minutes on a laptop."""

from gdl_jax import Architecture
from gdl_jax.training.config import Config, Data, Noise, Optimizer

config = Config(
    model=Architecture(layers=8, subbands=64, size=7, thresholds="proportional", gated=True),
    data=Data(crop=32, batch=8),
    noise=Noise(sigma=(10, 40)),
    optimizer=Optimizer(rate=1.5),
    steps=3000,
    checkpoint_every=1000,
    log_every=100,
)
