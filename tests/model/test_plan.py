from dataclasses import replace

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gdl_jax import Architecture, apply, encode
from gdl_jax.model.schedule import unroll
from gdl_jax.model.schedule.plan import Plan, make_plan
from tests.support import assert_trees_close, small_model, uniform

TURNED = {"turned": True, "gated": True, "shrinkage": "garrote"}


def pictures(*shape, dtype=np.float32):
    return jax.ShapeDtypeStruct(shape, dtype)


@pytest.fixture
def planned(monkeypatch):
    """Run a function under a given plan, with nothing that was traced under another."""

    def run(plan, function, *inputs):
        def fixed(_, y, *__):
            return plan._replace(pictures=min(plan.pictures, y.shape[1]))

        monkeypatch.setattr(unroll, "make_plan", fixed)
        jax.clear_caches()
        return jax.jit(function)(*inputs)

    yield run
    jax.clear_caches()


@pytest.mark.parametrize(
    ("plan", "kind"),
    [
        (Plan(2, 11, 11), {}),
        (Plan(1, 2, 16, "winograd"), {"gated": True, "context": 2, "channels": 3}),
        (Plan(3, 3, 12, "winograd"), {"size": 11}),
        (Plan(3, 2, 12, "half_turns", True), TURNED | {"context": 4, "channels": 3}),
    ],
    ids=str,
)
def test_every_plan_gives_the_result_of_the_plain_one(planned, plan, kind):
    model = small_model(**kind)
    channels = model.architecture.channels
    y = uniform(3, 21, 9, channels)  # 11 rows of codes
    sigma, mask = 0.2 * uniform(3, 21, 9, seed=1), uniform(*y.shape, seed=2) > 0.2
    correlation = (1 + uniform(3, 1, 1, 1, 1)) * np.eye(channels)

    def everything(model, y):
        gradient = jax.grad(lambda *inputs: (apply(*inputs, 0.1) ** 2).sum(), (0, 1))(model, y)
        one_by_one = jax.vmap(lambda picture: apply(model, picture, 0.1))(y)
        layers = encode(model, y, sigma, mask, correlation=correlation, every_layer=True)
        return layers, one_by_one, gradient

    expected = planned(Plan(3, 1, 11), everything, model, y)
    assert_trees_close(planned(plan, everything, model, y), expected, 2e-5)


@given(st.integers(1, 999), st.integers(1, 4000), st.integers(1, 4000), st.sampled_from([7, 11]))
def test_a_plan_covers_the_codes_with_less_than_a_band_to_spare(count, rows, columns, size):
    plan = make_plan(Architecture(size=size), pictures(1, count, 2 * rows, 2 * columns), "float32")
    assert 1 <= plan.pictures <= count
    assert plan.rows % (plan.bands * (4 if plan.banks == "winograd" else 1)) == 0
    assert 0 <= plan.rows - rows < plan.rows // plan.bands


def test_winograd_is_for_wide_filters_at_full_precision():
    paper, y = Architecture(), pictures(1, 1, 128, 128)
    assert make_plan(paper, y, "float32").banks == "winograd"
    assert make_plan(replace(paper, size=5), y, "float32").banks == "plain"
    assert make_plan(paper, y, "bfloat16").banks == "plain"
    assert make_plan(paper, pictures(*y.shape, dtype=np.float16), "float32").banks == "plain"


def test_half_turns_are_for_weights_that_have_that_symmetry():
    def methods(**kind):
        plan = make_plan(Architecture(subbands=8, **kind), pictures(1, 1, 8, 8), "float32", True)
        return plan.banks, plan.paired_mixes

    assert methods(**TURNED) == ("half_turns", True)
    assert methods(turned=True) == ("half_turns", False)
    assert methods(gated=True) == ("plain", False)


def test_an_empty_batch_stays_empty():
    assert apply(small_model(size=11), uniform(0, 40, 40, 1), 0.1).shape == (0, 40, 40, 1)


def test_an_accelerator_takes_everything_whole(monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    plan = make_plan(Architecture(), pictures(1, 9, 998, 998), "float32")
    assert plan == (9, 1, 499, "plain", False)


@pytest.mark.parametrize(("shape", "share"), [((1500, 1500, 1), 1.5), ((225, 100, 100, 1), 0.3)])
def test_working_memory_is_a_stated_share_of_the_codes(monkeypatch, shape, share):
    monkeypatch.setattr("gdl_jax.model.schedule.plan.cpu_cores", lambda: 2)
    compiled = (
        jax.jit(apply).lower(small_model(subbands=64, size=7), pictures(*shape), 0.1).compile()
    )
    assert compiled.memory_analysis().temp_size_in_bytes < share * 4 * 64 * 750**2
