"""Outputs, codes and gradients against the authors' PyTorch release."""

import numpy as np
import pytest

import gdl_jax
from benchmarks.golden import CASES, worst_errors


@pytest.mark.parametrize("case", CASES)
def test_matches_the_authors(shared, case):
    errors = worst_errors(shared / "golden" / f"{case}.npz")
    assert {"output", "codes", "dictionary", "loss", "grad/tau0"} <= set(errors)
    assert max(errors.values()) < 1e-4, errors


def test_no_golden_file_is_left_out(shared):
    assert sorted(file.stem for file in (shared / "golden").glob("*.npz")) == sorted(CASES)


def test_bayer_mask_is_the_authors(shared):
    mask = np.load(shared / "golden" / "cdl_bayer.npz")["mask"][0].transpose(1, 2, 0)
    np.testing.assert_array_equal(gdl_jax.bayer_mask(*mask.shape[:2]), mask)
