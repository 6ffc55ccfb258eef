"""A short, gentle run from a trained model: the default when only `start_from` is given."""

from gdl_jax.training.config import Config, Data, Noise, Optimizer

config = Config(
    start_from="gray",
    data=Data(crop=48, batch=4),
    noise=Noise(sigma=(1, 75), skew=1.6),
    optimizer=Optimizer(rate=0.03, clip=0.01),
    steps=2000,
    checkpoint_every=250,
)
