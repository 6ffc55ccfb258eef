"""The paper's form of network at the small scale of experiments/paper: under a minute a run."""

from gdl_jax import Architecture
from gdl_jax.training.config import Config, Data, Optimizer

config = Config(
    model=Architecture(layers=10, subbands=48),
    data=Data(crop=32, batch=4),
    optimizer=Optimizer(rate=1.2),
    steps=2000,
    checkpoint_every=1000,
    log_every=200,
)
