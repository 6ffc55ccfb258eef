"""The bundled `color` model: one network for σ from 1 to 75, white or not."""

from gdl_jax import Architecture
from gdl_jax.training.config import Config, Data, Noise, Optimizer

config = Config(
    model=Architecture(
        layers=10, subbands=96, size=7, channels=3, order=2, thresholds="proportional", gated=True
    ),
    data=Data(crop=48, batch=4),
    noise=Noise(sigma=(1, 75), skew=1.6, realistic=0.5, enlarge=3.5),
    optimizer=Optimizer(rate=0.8, clip=0.01),
    steps=14_000,
    checkpoint_every=1000,
    log_every=200,
)
