"""CDLNet: the same network with free 7×7 filters."""

from gdl_jax import Architecture
from gdl_jax.training.config import Config, Optimizer

config = Config(
    model=Architecture(size=7, filters="free"),
    optimizer=Optimizer(rate=0.4),
)
