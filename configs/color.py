"""The bundled `color` model: one network for σ from 1 to 75, white or not."""

from gdl_jax import Architecture
from gdl_jax.training.config import Config, Data, Noise, Optimizer

config = Config(
    model=Architecture(
        layers=12,
        subbands=96,
        size=7,
        channels=3,
        order=3,
        thresholds="proportional",
        gated=True,
        turned=True,
        context=16,
    ),
    data=Data(crop=48, batch=4, halved=0.25),
    noise=Noise(sigma=(1, 75), skew=1.6, realistic=0.5, enlarge=3.5),
    optimizer=Optimizer(method="soap", rate=0.8, clip=0.01),
    steps=46_000,
    checkpoint_every=2000,
    log_every=200,
)
