"""The paper's GDLNet MoG 1, adaptive."""

from gdl_jax import Architecture
from gdl_jax.training.config import Config, Optimizer

config = Config(
    model=Architecture(size=7, order=1),
    optimizer=Optimizer(rate=0.4),
)
