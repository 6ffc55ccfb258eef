from dataclasses import replace

import numpy as np
import pytest

from gdl_jax import Architecture, GdlError, apply, gabor_bank, generate_filters
from gdl_jax.model.grow import grow
from gdl_jax.model.parameters import untie
from tests.support import small_model, uniform

KINDS = [{"gated": True, "context": 4}, {"filters": "free"}, {"tied": ("alpha", "omega")}]


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_turning_the_picture_turns_the_result(kind):
    y = uniform(11, 14, 1)

    def mismatch(turned):
        model = small_model(stride=1, turned=turned, **kind)
        return np.abs(apply(model, np.rot90(y), 0.1) - np.rot90(apply(model, y, 0.1))).max()

    assert mismatch(True) < 1e-5 and mismatch(False) > 1e-3


def test_a_quarter_of_the_weights_is_stored():
    whole, turned = (small_model(gated=True, turned=turned) for turned in (False, True))
    assert 4 * turned.parameter_count == whole.parameter_count


def test_the_atoms_shown_are_those_of_the_filters_used():
    model = small_model(turned=True)
    filters = generate_filters(model).synthesis
    np.testing.assert_allclose(gabor_bank(untie(model).synthesis, 5), filters, atol=1e-6)
    np.testing.assert_array_equal(filters[-1, 5, 0], np.rot90(filters[-1, 4, 0]))


@pytest.mark.parametrize("larger", [{"turned": True, "subbands": 12}, {"subbands": 9}], ids=str)
def test_a_turned_model_grows_into_either_kind(larger):
    trained, y = small_model(gated=True, turned=True), uniform(9, 12, 1)
    grown = grow(trained, small_model(gated=True, layers=5, **larger))
    np.testing.assert_allclose(apply(grown, y, 0.1), apply(trained, y, 0.1), atol=1e-5)


def test_what_cannot_be_turned_is_refused():
    with pytest.raises(GdlError, match="fours"):
        replace(Architecture(), turned=True)
    with pytest.raises(GdlError, match=r"pass config\.model\.turned=False"):
        grow(small_model(), small_model(turned=True))
