"""What a model is: a static architecture and a pytree of weights."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from gdl_jax.errors import GdlError
from gdl_jax.model.gabor import GaborParams, check_size, gabor_bank
from gdl_jax.model.turns import TURNS, Banks, turned_banks, turned_mix, turned_thresholds

Tree = TypeVar("Tree")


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
        turned: store a quarter of the subbands and use each in four quarter turns, beyond the
            paper. Each weight then learns from four times the data.
        context: R, the maps that tell a gate about the surroundings, beyond the paper. Each
            layer derives them from its magnitudes and averages them over space for the next.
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

    def flops(self, height: int, width: int) -> int:
        """Floating-point operations in the matrix products of one picture."""
        banks = 2 * self.subbands * self.channels * self.size**2
        mixes = self.gated * ((self.subbands + self.context) ** 2 + self.subbands**2)
        positions = -(-height // self.stride) * -(-width // self.stride)
        return 2 * self.layers * positions * (banks + mixes)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Model:
    """A network's weights. Every array's first axis is the layer, of length 1 where tied.

    The second is the subband, of length M/4 where turned.

    Attributes:
        architecture: static, so a model can be an argument of a jitted function.
        analysis: A₀ … A_{K−1}, as GaborParams of batch shape (K, M, C) or (K, M, C, P, P) arrays.
        synthesis: B₁ … B_{K−1} and then the dictionary D, likewise. A tied α has two entries,
            since D keeps its own.
        tau0: (K, M) constant part of the thresholds, or None.
        tau1: (K, M) part proportional to σ, or None.
        gate: (K, M + R, M + R) pooling of magnitudes and then context, or None. The subbands'
            rows are non-negative.
        lateral: (K, M, M) mix of the codes that a layer hands to the next, or None.
    """

    architecture: Architecture = field(metadata={"static": True})
    analysis: Banks
    synthesis: Banks
    tau0: Array | None
    tau1: Array | None
    gate: Array | None
    lateral: Array | None

    @property
    def parameter_count(self) -> int:
        return sum(leaf.size for leaf in jax.tree.leaves(self))


def assemble(
    architecture: Architecture,
    analysis: Any,
    synthesis: Any,
    tau0: Any,
    tau1: Any,
    gate: Any = None,
    lateral: Any = None,
) -> Model:
    """A model from weights for every layer and subband, keeping those its architecture has."""
    if isinstance(analysis, GaborParams) and isinstance(synthesis, GaborParams):
        for name in architecture.tied:
            keep = [0, -1] if name == "alpha" and architecture.layers > 1 else [0]
            analysis = analysis._replace(**{name: getattr(analysis, name)[:1]})
            synthesis = synthesis._replace(**{name: getattr(synthesis, name)[keep, ...]})
    model = Model(
        architecture,
        analysis,
        synthesis,
        None if architecture.thresholds == "proportional" else tau0,
        None if architecture.thresholds == "constant" else tau1,
        gate if architecture.gated else None,
        lateral if architecture.gated else None,
    )
    return jax.tree.map(lambda leaf: leaf[:, ::TURNS], model) if architecture.turned else model


def untie(model: Model) -> Model:
    """The same network with every array written out for each of its layers and subbands."""
    return _every_subband(_every_layer(model))


def _every_subband(model: Model) -> Model:
    if jax.tree.leaves(model)[0].shape[1] == model.architecture.subbands:
        return model
    return Model(
        model.architecture,
        turned_banks(model.analysis),
        turned_banks(model.synthesis),
        *jax.tree.map(turned_thresholds, (model.tau0, model.tau1)),
        *jax.tree.map(turned_mix, (model.gate, model.lateral)),
    )


def _every_layer(model: Model) -> Model:
    layers = model.architecture.layers

    def per_layer(leaf: Array) -> Array:
        if len(leaf) == layers:
            return leaf
        return jnp.concatenate([jnp.repeat(leaf[:1], layers - 1, axis=0), leaf[-1:]])

    return jax.tree.map(per_layer, model)


@jax.jit
def generate_filters(model: Model) -> Model:
    """The same network with its banks as (K, M, C, P, P) arrays, to generate once and reuse."""
    model, size = _every_layer(model), model.architecture.size
    analysis, synthesis = (
        gabor_bank(banks, size) if isinstance(banks, GaborParams) else banks
        for banks in (model.analysis, model.synthesis)
    )
    return _every_subband(replace(model, analysis=analysis, synthesis=synthesis))


def project(model: Model) -> Model:
    """Keep thresholds and the subbands' gates non-negative, and free filters in the unit ball."""

    def in_ball(banks: Banks) -> Banks:
        if isinstance(banks, GaborParams):
            return banks
        return banks / jnp.maximum(1, jnp.linalg.matrix_norm(banks, keepdims=True))

    def pooling(gate: Array) -> Array:
        rows = jax.tree.leaves(model)[0].shape[1]  # the subbands as stored
        return jnp.concatenate([jax.nn.relu(gate[:, :rows]), gate[:, rows:]], axis=1)

    tau0, tau1 = jax.tree.map(jax.nn.relu, (model.tau0, model.tau1))
    gate = jax.tree.map(pooling, model.gate)
    analysis, synthesis = in_ball(model.analysis), in_ball(model.synthesis)
    return replace(model, analysis=analysis, synthesis=synthesis, tau0=tau0, tau1=tau1, gate=gate)


def abstract_model(architecture: Architecture) -> Model:
    """A model whose leaves are only shapes and types."""
    layers, subbands, size = architecture.layers, architecture.subbands, architecture.size

    def build() -> Model:
        batch = (layers, subbands, architecture.channels)
        scalars, pairs = (jnp.zeros((*batch, architecture.order, *tail)) for tail in ((), (2,)))
        banks: Banks = GaborParams(scalars, pairs, pairs, scalars)
        if architecture.filters == "free":
            banks = jnp.zeros((*batch, size, size))
        tau, sides = jnp.zeros((layers, subbands)), (subbands + architecture.context, subbands)
        mixes = (jnp.zeros((layers, side, side)) for side in sides)
        return assemble(architecture, banks, banks, tau, tau, *mixes)

    return jax.eval_shape(build)


def named_leaves(tree: Any) -> dict[str, Any]:
    """A pytree's leaves under names such as `analysis/alpha`."""
    return {
        jax.tree_util.keystr(path, simple=True, separator="/"): leaf
        for path, leaf in jax.tree.leaves_with_path(tree)
    }


def from_named_leaves(template: Tree, leaves: Mapping[str, Any]) -> Tree:
    """The inverse of `named_leaves`, checking every name and shape against the template's."""
    expected = named_leaves(template)
    if odd := set(expected) ^ set(leaves):
        name = min(odd)
        raise GdlError(f"{name} is {'missing' if name in expected else 'not in this architecture'}")
    for name, leaf in expected.items():
        if leaves[name].shape != leaf.shape:
            raise GdlError(f"{name} has shape {leaves[name].shape}, not {leaf.shape}")
    return jax.tree.unflatten(jax.tree.structure(template), [leaves[name] for name in expected])
