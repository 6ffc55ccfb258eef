"""Everything that decides a training run. The defaults train the paper's MoG 3 network."""

import math
from dataclasses import dataclass, field
from typing import Literal

from gdl_jax.errors import GdlError, option
from gdl_jax.model.architecture import Architecture


def _require(holds: bool, message: str) -> None:
    if not holds:
        raise GdlError(message)


def _require_positive(options: object, prefix: str, *names: str) -> None:
    for name in names:
        value = getattr(options, name)
        holds = value is None or 0 < value < math.inf
        _require(holds, f"{prefix}{name} must be positive, not {value}")


@dataclass(frozen=True)
class Data:
    train: str = "bsd432"
    validation: str | None = None  # by default kodak24 for bsd432, else crops of `train`
    clean: str | None = None  # the clean partners, where `train` holds noisy pictures
    sigma: float | None = None  # of 255: the noise in `train` under SURE; by default estimated
    crop: int = 128
    batch: int = 10
    symmetries: Literal[1, 4, 8] = 8  # none, flips, or flips and transposes
    centre: Literal["picture", "crop"] = "picture"  # whose mean is subtracted
    memory_gb: float = 1.0  # a larger set streams
    halved: float = 0.0  # the share of crops at half scale, which have the fine colour JPEGs lack

    def __post_init__(self) -> None:
        _require_positive(self, "data.", "sigma", "crop", "batch", "memory_gb")
        _require(self.memory_gb <= 4, "data.memory_gb must be at most 4, as indices are 32-bit")
        _require(0 <= self.halved <= 1, "data.halved must be between 0 and 1")


@dataclass(frozen=True)
class Noise:
    """The noise added to clean pictures."""

    sigma: tuple[float, ...] = (20.0, 30.0)  # of 255: one level, or the ends of a range
    skew: float = 1.0  # σ = low + (high − low) · uniform^skew
    realistic: float = 0.0  # the share of crops made to look like a microscope's or a camera's
    enlarge: float = 1.0  # those grow up to this much, as lenses blur
    bayer: bool = False  # observe through an RGGB mask

    def __post_init__(self) -> None:
        levels = self.sigma
        _require(len(levels) in (1, 2), f"noise.sigma must be one level or two, not {levels}")
        _require(levels[0] >= 0, f"noise.sigma must not be negative, and is {levels[0]}")
        _require(levels[0] <= levels[-1], f"noise.sigma must run from low to high, not {levels}")
        _require(0 <= self.realistic <= 1, "noise.realistic must be between 0 and 1")
        _require(self.enlarge >= 1, "noise.enlarge must be at least 1")
        _require_positive(self, "noise.", "skew")


@dataclass(frozen=True)
class Optimizer:
    rates: Literal["scaled", "uniform"] = "scaled"  # one rate per kind of parameter, or one for all
    rate: float = 1.0  # multiplies the scaled rates, or is the uniform one
    schedule: Literal["linear", "staircase"] = "linear"
    beta2: float = 0.99
    clip: float | None = None  # the largest gradient norm
    sigma_power: float = 1.3  # each crop's loss is divided by σ to this power
    method: Literal["adam", "soap"] = "adam"

    def __post_init__(self) -> None:
        _require_positive(self, "optimizer.", "rate", "clip")
        _require(0 <= self.beta2 < 1, "optimizer.beta2 must be at least 0 and below 1")


@dataclass(frozen=True)
class Config:
    model: Architecture = field(default_factory=Architecture)
    data: Data = Data()
    noise: Noise = Noise()
    optimizer: Optimizer = Optimizer()
    loss: Literal["mse", "sure"] = "mse"
    init: Literal["quadrature", "random"] = "quadrature"
    start_from: str | None = None  # a model to fine-tune, or to grow into `model`
    steps: int = 100_000
    minutes: float | None = None  # in place of `steps`
    checkpoint_every: int = 500  # also validates
    log_every: int = 50
    seed: int = 0
    precision: Literal["float32", "tensorfloat32", "bfloat16"] = "float32"
    scan: bool = True  # or a Python loop over the layers
    teacher: str | None = None  # a model whose result is the target, in place of the clean crop
    teacher_share: float = 1.0  # of the target; the rest is the clean crop

    def __post_init__(self) -> None:
        _require_positive(self, "", "steps", "minutes", "checkpoint_every", "log_every")
        _require(self.seed >= 0, f"seed must not be negative, and is {self.seed}")
        _require(0 < self.teacher_share <= 1, "teacher_share must be above 0 and at most 1")
        _require(self.model.channels in (1, 3), "model.channels must be 1 or 3 to train")
        _require(
            not self.noise.bayer or self.model.channels == 3,
            f"noise.bayer needs {option('config.model.channels', 3)}",
        )
        _require(
            not self.model.tied or self.optimizer.method == "adam",
            f"tied parameters need {option('config.optimizer.method', 'adam')}",
        )
        if self.loss == "sure":
            _require(self.teacher is None, "with a teacher there is no need for loss=sure")
            _require(not self.data.halved, "data.halved would change the noise that loss=sure uses")
            _require(self.data.clean is None, "with data.clean there is no need for loss=sure")
            _require(not self.noise.bayer, "loss=sure cannot learn what a Bayer mask hides")
        else:
            _require(self.data.sigma is None, "data.sigma is for loss=sure; set noise.sigma")

    @property
    def supervision(self) -> Literal["synthetic", "pairs", "sure"]:
        if self.loss == "sure":
            return "sure"
        return "synthetic" if self.data.clean is None else "pairs"
