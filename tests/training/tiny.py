"""A config small enough to train in a test."""

from gdl_jax import Architecture
from gdl_jax.training.config import Config, Data

config = Config(
    model=Architecture(layers=2, subbands=8, size=3, order=1),
    data=Data(train="builtin", crop=16, batch=6),
    steps=40,
    checkpoint_every=10,
    log_every=5,
)
