"""What is stored and trained, and the filters that are sampled from it."""

from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import GetAttrKey

from gdl_jax.model.architecture import Architecture
from gdl_jax.model.gabor import GaborParams, gabor_bank
from gdl_jax.model.rotations import TURNS, Banks, rotated_banks, rotated_thresholds
from gdl_jax.model.shrinkage import shrinkage_of

_FIELDS = ("analysis", "synthesis", "tau0", "tau1")


@jax.tree_util.register_pytree_with_keys_class
@dataclass(frozen=True)
class Model:
    """A network's weights, in the shapes that its architecture gives them.

    Every array's first axis is the layer, of length 1 where tied. The second is the subband, of
    length M/4 where turned.

    Attributes:
        architecture: static, so a model can be an argument of a jitted function.
        analysis: A₀ … A_{K−1}, as GaborParams of batch shape (K, M, C) or (K, M, C, P, P) arrays.
        synthesis: B₁ … B_{K−1} and then the dictionary D, likewise. A tied α has two entries,
            since D keeps its own.
        tau0: (K, M) constant part of the thresholds, or None.
        tau1: (K, M) part proportional to σ, or None.
        shrinkage: the weights of its kind of shrinkage by name, such as `gate` and `lateral`.
            Each can be read as an attribute too.
    """

    architecture: Architecture
    analysis: Banks
    synthesis: Banks
    tau0: Array | None
    tau1: Array | None
    shrinkage: dict[str, Array]

    @property
    def parameter_count(self) -> int:
        return sum(leaf.size for leaf in jax.tree.leaves(self))

    def __getattr__(self, name: str) -> Array:
        if name not in vars(self).get("shrinkage", ()):
            raise AttributeError(f"this model has no {name}")
        return self.shrinkage[name]

    # The shrinkage's weights stand beside the others, so that files name them `gate` and so on.
    def tree_flatten_with_keys(self) -> tuple[list, tuple]:
        names = tuple(sorted(self.shrinkage))
        children = [(GetAttrKey(name), getattr(self, name)) for name in _FIELDS + names]
        return children, (self.architecture, names)

    @classmethod
    def tree_unflatten(cls, static: tuple, children: Any) -> "Model":
        (architecture, names), (analysis, synthesis, tau0, tau1, *rest) = static, children
        shrinkage = dict(zip(names, rest, strict=True))
        return cls(architecture, analysis, synthesis, tau0, tau1, shrinkage)


def assemble(
    architecture: Architecture, analysis: Any, synthesis: Any, tau0: Any, tau1: Any, shrinkage: Any
) -> Model:
    """A model from weights for every layer and subband, keeping those its architecture has."""
    if isinstance(analysis, GaborParams) and isinstance(synthesis, GaborParams):
        for name in architecture.tied:
            keep = [0, -1] if name == "alpha" and architecture.layers > 1 else [0]
            analysis = analysis._replace(**{name: getattr(analysis, name)[:1]})
            synthesis = synthesis._replace(**{name: getattr(synthesis, name)[keep, ...]})
    tau0 = None if architecture.thresholds == "proportional" else tau0
    tau1 = None if architecture.thresholds == "constant" else tau1
    model = Model(architecture, analysis, synthesis, tau0, tau1, shrinkage)
    return jax.tree.map(lambda leaf: leaf[:, ::TURNS], model) if architecture.turned else model


def untie(model: Model) -> Model:
    """The same network as a model that is neither tied nor turned."""
    return _every_subband(_every_layer(model))


@jax.jit
def generate_filters(model: Model) -> Model:
    """The same network as an untied model with free filters, to generate once and reuse."""
    model = _every_layer(model)
    if isinstance(model.analysis, GaborParams) and isinstance(model.synthesis, GaborParams):
        size = model.architecture.size
        model = replace(
            model,
            architecture=replace(model.architecture, filters="free"),
            analysis=gabor_bank(model.analysis, size),
            synthesis=gabor_bank(model.synthesis, size),
        )
    return _every_subband(model)


def _every_subband(model: Model) -> Model:
    if not model.architecture.turned:
        return model
    return Model(
        replace(model.architecture, turned=False),
        rotated_banks(model.analysis),
        rotated_banks(model.synthesis),
        jax.tree.map(rotated_thresholds, model.tau0),
        jax.tree.map(rotated_thresholds, model.tau1),
        shrinkage_of(model.architecture).rotated(model.shrinkage),
    )


def _every_layer(model: Model) -> Model:
    layers = model.architecture.layers

    def per_layer(leaf: Array) -> Array:
        if len(leaf) == layers:
            return leaf
        return jnp.concatenate([jnp.repeat(leaf[:1], layers - 1, axis=0), leaf[-1:]])

    untied = replace(model.architecture, tied=())
    return replace(jax.tree.map(per_layer, model), architecture=untied)


def project(model: Model) -> Model:
    """Keep thresholds non-negative, free filters in the unit ball, and shrinkage as it requires."""

    def in_ball(banks: Banks) -> Banks:
        if isinstance(banks, GaborParams):
            return banks
        return banks / jnp.maximum(1, jnp.linalg.matrix_norm(banks, keepdims=True))

    return Model(
        model.architecture,
        in_ball(model.analysis),
        in_ball(model.synthesis),
        jax.tree.map(jax.nn.relu, model.tau0),
        jax.tree.map(jax.nn.relu, model.tau1),
        shrinkage_of(model.architecture).constrain(model.shrinkage),
    )


def abstract_model(architecture: Architecture) -> Model:
    """A model whose leaves are only shapes and types."""
    layers, subbands, size = architecture.layers, architecture.subbands, architecture.size

    def build() -> Model:
        batch = (layers, subbands, architecture.channels)
        scalars, pairs = (jnp.zeros((*batch, architecture.order, *tail)) for tail in ((), (2,)))
        banks: Banks = GaborParams(scalars, pairs, pairs, scalars)
        if architecture.filters == "free":
            banks = jnp.zeros((*batch, size, size))
        tau = jnp.zeros((layers, subbands))
        one_layer = shrinkage_of(architecture).start(np.zeros((subbands, 2)))
        shrinkage = {name: jnp.zeros((layers, *leaf.shape)) for name, leaf in one_layer.items()}
        return assemble(architecture, banks, banks, tau, tau, shrinkage)

    return jax.eval_shape(build)


def count_flops(architecture: Architecture, height: int, width: int) -> int:
    """Floating-point operations in the matrix products of one picture."""
    filters = jax.eval_shape(generate_filters, abstract_model(architecture))
    gain = jnp.ones((architecture.layers, architecture.subbands, 1))
    shrinkage, _ = jax.eval_shape(shrinkage_of(architecture).for_spectrum, filters.shrinkage, gain)
    mixes = [leaf for leaf in shrinkage.values() if leaf.ndim == 3]
    matrices = sum(
        leaf.size for leaf in jax.tree.leaves([filters.analysis, filters.synthesis, mixes])
    )
    return 2 * matrices * -(-height // architecture.stride) * -(-width // architecture.stride)
