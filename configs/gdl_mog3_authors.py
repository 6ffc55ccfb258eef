"""GDLNet MoG 3 with the authors' own initialisation, optimiser and schedule."""

from gdl_jax.training.config import Config, Data, Optimizer

config = Config(
    data=Data(symmetries=4, centre="crop"),
    optimizer=Optimizer(
        rates="uniform", rate=1e-3, schedule="staircase", beta2=0.999, clip=0.05, sigma_power=0
    ),
    init="random",
    steps=258_000,
    checkpoint_every=2150,
)
