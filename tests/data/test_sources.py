import socket

import imagecodecs
import jax
import numpy as np
import pytest
import tifffile
from PIL import Image

from gdl_jax import GdlError
from gdl_jax.data.pool import fill_pool
from gdl_jax.data.sources import open_source
from gdl_jax.training.batches import draw_sample
from gdl_jax.training.config import Config, Data, Noise
from tests.training.runs import flags, logged


def pictures(source):
    return [plane for index in range(len(source.names)) for plane in source.load(index)]


def test_depths_colours_sizes_and_stacks_mix_in_nested_folders(tmp_path):
    gray = np.random.default_rng(0).integers(256, size=(20, 30), dtype=np.uint8)
    (tmp_path / "a/b").mkdir(parents=True)
    Image.fromarray(gray).save(tmp_path / "eight.png")
    Image.fromarray(gray[:, :25]).convert("RGB").save(tmp_path / "a/colour.BMP")
    imagecodecs.imwrite(tmp_path / "a/b/sixteen.png", gray * np.uint16(257))
    twelve = np.uint16(np.rint(gray * (4095 / 255)))
    tifffile.imwrite(tmp_path / "a/twelve.tif", np.stack([twelve] * 2), imagej=True)
    found = pictures(open_source(str(tmp_path), 1, flag="--data"))
    assert len(found) == 5
    for plane in found:
        np.testing.assert_allclose(plane[..., 0], gray[:, : plane.shape[1]] / 255, atol=2e-4)


def test_pairs_share_a_scale_and_must_match(tmp_path):
    for name, value in (("noisy/x.npy", 4200), ("clean/x.npy", 4000), ("noisy/y.npy", 1)):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        np.save(tmp_path / name, np.full((8, 8), value, np.uint16))
    options = {"flag": "--data", "clean": str(tmp_path / "clean")}
    with pytest.raises(GdlError, match=r"y\.npy has no clean picture"):
        open_source(str(tmp_path / "noisy"), 1, **options)
    (tmp_path / "noisy/y.npy").unlink()
    noisy, clean = pictures(open_source(str(tmp_path / "noisy"), 1, **options))[0][0, 0]
    assert noisy / clean == pytest.approx(1.05)


def test_a_large_set_streams_through_pools_of_one_shape(folder):
    source = open_source(str(folder), 1, flag="--data")
    pools = [fill_pool(source, (0, number), 1.2e-5, 16) for number in range(12)]
    assert all(not whole and pool.count == 2 and len(pool.pixels) == 6000 for pool, whole in pools)
    assert len({mean for pool, _ in pools for mean in pool.mean[:2]}) == 6


def test_crops_are_all_eight_symmetries_of_real_windows_with_noise_in_range(tmp_path):
    picture = np.arange(5 * 6, dtype=np.float32).reshape(5, 6) / 30
    np.save(tmp_path / "ramp.npy", picture)
    pool, whole = fill_pool(open_source(str(tmp_path), 1, flag="--data"), (0,), 1e-3, 4)
    config = Config(data=Data(crop=4), noise=Noise(sigma=(10, 50)))
    draw = jax.jit(jax.vmap(lambda pool, key: draw_sample(config, pool, key), (None, 0)))
    batch = draw(pool, jax.random.split(jax.random.key(0), 1000))
    windows = [np.rint(30 * picture[r : r + 4, c : c + 4]) for r in range(2) for c in range(3)]
    expected = {tuple(np.rot90(x, k).ravel()) for w in windows for x in (w, w.T) for k in range(4)}
    assert whole and {tuple(crop.ravel()) for crop in np.rint(30 * batch.clean)} == expected
    assert 10 <= 255 * batch.sigma.min() < 11 and 49 < 255 * batch.sigma.max() <= 50
    assert np.std((batch.noisy - batch.clean).T / batch.sigma) == pytest.approx(1, abs=0.02)
    np.testing.assert_allclose(batch.mean, picture.mean(), rtol=1e-6)


def test_a_locally_built_tfds_set_trains_without_tensorflow_or_a_network(
    folder, tmp_path, gdl, refused, monkeypatch
):
    def no_network(*_, **__):
        pytest.fail("tfds tried to reach the network")

    monkeypatch.setattr(socket.socket, "connect", no_network)
    monkeypatch.setattr(socket, "getaddrinfo", no_network)
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "tfds"))
    import tensorflow_datasets as tfds

    tfds.core.utils.gcs_utils._is_gcs_disabled = True

    class SixPhotos(tfds.core.GeneratorBasedBuilder):
        VERSION = tfds.core.Version("1.0.0")

        def _info(self):
            features = tfds.features.FeaturesDict(
                {"photo": tfds.features.Image(shape=(None, None, 1))}
            )
            return tfds.core.DatasetInfo(builder=self, features=features)

        def _split_generators(self, _):
            return {"train": self._generate_examples()}

        def _generate_examples(self):
            return ((file.name, {"photo": file}) for file in folder.iterdir())

    assert gdl("train", *flags(tmp_path / "run", "tfds:six_photos"))[0] == 0
    scores = logged(tmp_path / "run", "validation_psnr")
    assert scores[40] > scores[0] + 0.5
    means = [
        sorted(plane.mean() for plane in pictures(open_source(spec, 1, flag="--data")))
        for spec in ("tfds:six_photos@train", str(folder))
    ]
    assert means[0] == means[1]
    assert "tfds:six_photos@test" in refused("evaluate", "--data", "tfds:six_photos@test")
