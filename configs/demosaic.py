"""CDLNet's joint demosaicing and denoising network, for an RGGB sensor."""

from gdl_jax import Architecture
from gdl_jax.training.config import Config, Noise, Optimizer

config = Config(
    model=Architecture(layers=42, subbands=64, size=7, stride=1, channels=3, filters="free"),
    noise=Noise(sigma=(1, 20), bayer=True),
    optimizer=Optimizer(rate=0.4, sigma_power=0.5),
)
