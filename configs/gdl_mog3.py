"""The paper's GDLNet MoG 3, adaptive, on ten 128×128 crops of BSD432 a step."""

from gdl_jax import Architecture
from gdl_jax.training.config import Config, Data, Noise, Optimizer

config = Config(
    model=Architecture(layers=30, subbands=169, size=11, stride=2, order=3),
    data=Data(train="bsd432", crop=128, batch=10),
    noise=Noise(sigma=(20, 30)),
    optimizer=Optimizer(rate=0.4),
)
