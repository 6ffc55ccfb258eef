import numpy as np
import pytest

from gdl_jax.images import open_picture, write_like


@pytest.fixture(scope="session")
def noise():
    """Seeded values over a type's whole range, or up to `top`."""

    def draw(shape, dtype="uint8", top=None):
        rng = np.random.default_rng(0)
        if np.dtype(dtype).kind == "f":
            return rng.normal(size=shape).astype(dtype)
        info = np.iinfo(dtype)
        return rng.integers(info.min, top or info.max, shape, dtype, endpoint=True)

    return draw


@pytest.fixture(scope="session")
def rewrite():
    """Write a file's planes, each through `change`, to a sibling named `name`."""

    def run(path, name=None, change=lambda plane: plane):
        picture, out = open_picture(path), path.with_name(name or f"out{path.suffix}")

        def changed(page, pixels):
            pixels = pixels.copy()
            for samples in page.planes:
                pixels[..., samples] = change(pixels[..., samples])
            return pixels

        write_like(picture, out, map(changed, picture.pages, picture.read_pages()), overwrite=True)
        return out

    return run
