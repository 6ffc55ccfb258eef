"""The static shape of a network."""

from dataclasses import dataclass
from typing import Literal

from gdl_jax.errors import GdlError
from gdl_jax.model.gabor import GaborParams, check_size
from gdl_jax.model.rotations import TURNS


@dataclass(frozen=True)
class Architecture:
    """The shape of a network. The defaults are the paper's adaptive MoG 3.

    Attributes:
        layers: K, the unrolled iterations.
        subbands: M, the filters in a bank.
        size: P, a filter's odd side length.
        stride: s, the subsampling of the codes.
        channels: C, of the picture.
        filters: mixtures of Gabors (GDLNet), or free P×P arrays (CDLNet).
        order: S, the atoms in a Gabor filter.
        tied: the Gabor parameters shared across layers, from alpha, a, omega and psi.
        thresholds: τ₀ + στ₁ (adaptive); τ₀ (constant, the paper's -S and -B); or στ₁
            (proportional), which makes the network exactly scale-equivariant.
        gated: let subbands inform each other, beyond the paper. Each is shrunk by the strength
            of its neighbours and not its own alone, and codes are mixed between layers.
        turned: be equivariant to quarter turns, beyond the paper: store a quarter of the subbands
            and use each in four rotations. Each weight then learns from four times the data.
        context: R, the maps that tell a gate about the surroundings, beyond the paper. Each
            layer derives them from its magnitudes and averages them over space for the next.
        shrinkage: the name of a kind in place of the soft threshold or the plain gate: your own,
            or `garrote`, a gate that shrinks strong codes less and adapts to correlated noise.
    """

    layers: int = 30
    subbands: int = 169
    size: int = 11
    stride: int = 2
    channels: int = 1
    filters: Literal["gabor", "free"] = "gabor"
    order: int = 3
    tied: tuple[str, ...] = ()
    thresholds: Literal["adaptive", "constant", "proportional"] = "adaptive"
    gated: bool = False
    turned: bool = False
    context: int = 0
    shrinkage: str | None = None

    def __post_init__(self) -> None:
        check_size(self.size)
        for name in ("layers", "subbands", "stride", "channels", "order"):
            if getattr(self, name) < 1:
                raise GdlError(f"{name} must be at least 1, not {getattr(self, name)}")
        if self.filters not in ("gabor", "free"):
            raise GdlError(f"filters must be gabor or free, not {self.filters}")
        if self.thresholds not in ("adaptive", "constant", "proportional"):
            raise GdlError(
                f"thresholds must be adaptive, constant or proportional, not {self.thresholds}"
            )
        if unknown := set(self.tied) - set(GaborParams._fields):
            raise GdlError(f"cannot tie {min(unknown)}: choose from alpha, a, omega and psi")
        if self.tied and self.filters == "free":
            raise GdlError("only Gabor parameters can be tied, and these filters are free")
        if self.turned and self.subbands % TURNS:
            raise GdlError(f"turned subbands come in fours, which {self.subbands} do not")
        if self.context < 0 or (self.turned and self.context % TURNS):
            raise GdlError(f"context must be 0 or more, in fours if turned, not {self.context}")
        if self.context and not self.gated:
            raise GdlError("only a gated network has a use for context")
        object.__setattr__(self, "tied", tuple(n for n in GaborParams._fields if n in self.tied))
