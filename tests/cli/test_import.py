import json
from fractions import Fraction

import numpy as np
import pytest

import gdl_jax
from tests.support import small_model, uniform


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize("case", ["cdl_gray", "gdl_mog3_stride2"])
def test_an_imported_checkpoint_gives_the_authors_output(torch, gdl, shared, tmp_path, case):
    assert (
        gdl("import", shared / "golden" / f"{case}_torch/net.ckpt", "-o", tmp_path / "m.npz")[0]
        == 0
    )
    golden = np.load(shared / "golden" / f"{case}.npz")
    noisy, sigma = np.moveaxis(golden["noisy"], 1, -1), golden["sigma_255"].ravel() / 255
    result = gdl_jax.apply(gdl_jax.load(tmp_path / "m.npz"), noisy, sigma)
    np.testing.assert_allclose(result, np.moveaxis(golden["output"], 1, -1), atol=1e-5)


def test_a_checkpoint_from_after_a_backtrack_imports(torch, gdl, shared, tmp_path):
    folder = shared / "golden/cdl_gray_torch"
    saved = torch.load(folder / "net.ckpt") | {"opt_state_dict": {"lr": np.float64(8e-4)}}
    torch.save(saved, tmp_path / "net.ckpt")
    assert gdl("import", tmp_path, "--args", folder / "args.json", "-o", tmp_path / "m.npz")[0] == 0


def test_a_checkpoint_holding_objects_is_not_unpickled(torch, refused, tmp_path):
    torch.save({"net_state_dict": {}, "extra": Fraction(1, 2)}, tmp_path / "net.ckpt")
    (tmp_path / "args.json").write_text("{}")
    assert "more than plain weights" in refused("import", tmp_path, "-o", tmp_path / "m.npz")
    assert not (tmp_path / "m.npz").exists()


@pytest.mark.parametrize(
    ("change", "cause"), [({"K": 3}, "more than"), ({"K": 5}, "A.4"), ({"M": 5}, "shape")]
)
def test_args_that_do_not_fit_the_weights_are_refused(shared, change, cause):
    golden = np.load(shared / "golden" / "cdl_gray.npz")
    args = json.loads(golden["args"].item())
    args["model"] |= change
    with pytest.raises(gdl_jax.GdlError, match=cause):
        gdl_jax.import_torch({key[6:]: golden[key] for key in golden if key[:6] == "state/"}, args)


def test_the_benchmarks_baseline_is_the_same_network(torch):
    from benchmarks.torch_baseline import TorchNetwork

    model, y = small_model(), uniform(10, 12, 1)
    theirs = TorchNetwork(model)(torch.from_numpy(y[None, None, ..., 0]), torch.tensor(0.1))
    np.testing.assert_allclose(
        theirs.detach()[0, 0], gdl_jax.apply(model, y, 0.1)[..., 0], atol=1e-5
    )
