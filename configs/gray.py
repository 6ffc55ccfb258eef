"""The first stage of the bundled `gray` model: one network for σ from 1 to 75, white or not."""

from gdl_jax import Architecture
from gdl_jax.training.config import Config, Data, Noise, Optimizer

config = Config(
    model=Architecture(
        layers=18, subbands=64, size=7, thresholds="proportional", gated=True, turned=True
    ),
    data=Data(crop=48, batch=4),
    noise=Noise(sigma=(1, 75), skew=1.6, realistic=0.2),
    optimizer=Optimizer(method="soap", rate=0.8, clip=0.01),
    steps=72_000,
    checkpoint_every=2000,
    log_every=200,
)
