from functools import partial

import jax
import numpy as np
import pytest

from gdl_jax.data.pool import fill_pool
from gdl_jax.data.sources import open_source
from gdl_jax.training.batches import draw_sample
from gdl_jax.training.config import Config, Data


@pytest.mark.parametrize(("side", "share"), [(16, 0.25), (15, 0)])
def test_a_share_of_crops_is_halved_where_the_picture_is_large_enough(tmp_path, side, share):
    np.save(tmp_path / "checks.npy", np.float32(np.indices((side, 20)).sum(0) % 2))
    pool = jax.device_put(fill_pool(open_source(str(tmp_path), 1, flag=""), (0,), 1, 8)[0])
    draw = partial(draw_sample, Config(data=Data(crop=8, halved=0.25)), pool)
    spreads = jax.jit(jax.vmap(draw))(jax.random.split(jax.random.key(0), 400)).clean.std((1, 2, 3))
    assert np.mean(spreads < 0.01) == pytest.approx(share, abs=0.05)
    assert np.mean(spreads > 0.49) == pytest.approx(1 - share, abs=0.05)
