"""The bundled `gray` model: one network for σ from 1 to 75, white or not. Sized for a GPU."""

from gdl_jax import Architecture
from gdl_jax.training.config import Config, Data, Noise, Optimizer

config = Config(
    model=Architecture(
        layers=18,
        subbands=64,
        size=7,
        thresholds="proportional",
        gated=True,
        turned=True,
        context=16,
        shrinkage="garrote",
    ),
    data=Data(crop=64, batch=32),
    noise=Noise(sigma=(1, 75), skew=1.6, realistic=0.3, enlarge=4),
    optimizer=Optimizer(method="soap", rate=1.1, clip=0.01),
    precision="tensorfloat32",
    steps=60_000,
    checkpoint_every=5000,
    log_every=500,
)
