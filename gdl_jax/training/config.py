"""Everything that decides a training run. The defaults train the paper's MoG 3 network."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from gdl_jax.errors import option
from gdl_jax.model.architecture import Architecture
from gdl_jax.training.checks import conform, require, require_positive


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
        conform(self, "data.")
        require_positive(self, "data.", "sigma", "crop", "batch", "memory_gb")
        require(self.memory_gb <= 4, "data.memory_gb must be at most 4, as indices are 32-bit")
        require(0 <= self.halved <= 1, "data.halved must be between 0 and 1")


@dataclass(frozen=True)
class Noise:
    """The noise added to clean pictures."""

    sigma: tuple[float, ...] = (20.0, 30.0)  # of 255: one level, or the ends of a range
    skew: float = 1.0  # σ = low + (high − low) · uniform^skew
    realistic: float = 0.0  # the share of crops made to look like a microscope's or a camera's
    enlarge: float = 1.0  # those grow up to this much, as lenses blur
    bayer: bool = False  # observe through an RGGB mask

    def __post_init__(self) -> None:
        conform(self, "noise.")
        levels = self.sigma
        require(len(levels) in (1, 2), f"noise.sigma must be one level or two, not {levels}")
        require(levels[0] >= 0, f"noise.sigma must not be negative, and is {levels[0]}")
        require(levels[0] <= levels[-1], f"noise.sigma must run from low to high, not {levels}")
        require(0 <= self.realistic <= 1, "noise.realistic must be between 0 and 1")
        require(self.enlarge >= 1, "noise.enlarge must be at least 1")
        require_positive(self, "noise.", "skew")

    @property
    def median(self) -> float:
        return self.sigma[0] + (self.sigma[-1] - self.sigma[0]) * 0.5**self.skew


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
        conform(self, "optimizer.")
        require_positive(self, "optimizer.", "rate", "clip")
        require(0 <= self.beta2 < 1, "optimizer.beta2 must be at least 0 and below 1")


@dataclass(frozen=True)
class Custom:
    """Your own parts, in place of the built-in ones. Each takes one (H, W, C) crop at a time."""

    loss: Callable[[Any, Any], Any] | None = None  # (restored, clean) → a number
    noise: Callable[[Any, Any], tuple[Any, Any]] | None = None  # (key, clean) → (noisy, σ)
    operator: Callable[[Any], Any] | None = None  # linear, from a crop to what is seen of it
    optimizer: Any = None  # an optax transformation, whose updates the schedule scales

    def names(self) -> dict[str, str | None]:
        """What a work directory records of them."""
        return {
            f"custom.{name}": part and getattr(part, "__name__", type(part).__name__)
            for name, part in vars(self).items()
        }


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
    custom: Custom = Custom()

    def __post_init__(self) -> None:
        conform(self, "")
        conform(self.model, "model.")
        require_positive(self, "", "steps", "minutes", "checkpoint_every", "log_every")
        require(0 <= self.seed < 2**63, f"seed must be below 2⁶³ and not negative, not {self.seed}")
        require(self.steps < 2**31, f"steps must be below 2³¹, not {self.steps}")
        require(0 < self.teacher_share <= 1, "teacher_share must be above 0 and at most 1")
        require(self.model.channels in (1, 3), "model.channels must be 1 or 3 to train")
        require(
            not self.noise.bayer or self.model.channels == 3,
            f"noise.bayer needs {option('config.model.channels', 3)}",
        )
        require(
            not self.model.tied or self.optimizer.method == "adam",
            f"tied parameters need {option('config.optimizer.method', 'adam')}",
        )
        require(
            self.supervision == "synthetic" or not (self.custom.noise or self.custom.operator),
            "custom.noise and custom.operator are applied to clean pictures, and these are noisy",
        )
        require(
            not (self.custom.operator and self.noise.realistic),
            "custom.operator needs noise.realistic=0",
        )
        if self.loss == "sure":
            require(self.custom.loss is None, "custom.loss needs clean pictures, so not loss=sure")
            require(self.teacher is None, "with a teacher there is no need for loss=sure")
            require(not self.data.halved, "data.halved would change the noise that loss=sure uses")
            require(self.data.clean is None, "with data.clean there is no need for loss=sure")
            require(not self.noise.bayer, "loss=sure cannot learn what a Bayer mask hides")
        else:
            require(self.data.sigma is None, "data.sigma is for loss=sure; set noise.sigma")

    @property
    def supervision(self) -> Literal["synthetic", "pairs", "sure"]:
        if self.loss == "sure":
            return "sure"
        return "synthetic" if self.data.clean is None else "pairs"
