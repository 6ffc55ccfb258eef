"""The paper's small CDLNet."""

from gdl_jax import Architecture
from gdl_jax.training.config import Config, Optimizer

config = Config(
    model=Architecture(layers=20, subbands=32, size=7, stride=1, filters="free"),
    optimizer=Optimizer(rate=0.4),
)
