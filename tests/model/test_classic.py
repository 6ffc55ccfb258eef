import jax
import numpy as np
import pytest
from skimage.filters import gabor_kernel

from gdl_jax import (
    GdlError,
    classic_bank,
    frequency_response,
    from_opencv,
    from_skimage,
    gabor_bank,
)

bank = jax.jit(gabor_bank, static_argnums=1)


@pytest.mark.parametrize(
    "options",
    [
        {"theta": 0.7, "bandwidth": 1.5, "offset": 0.3},
        {"theta": np.pi / 2, "sigma_x": 2, "sigma_y": 3.5},
        {"theta": np.pi, "sigma_x": 2},
    ],
)
def test_matches_scikit_image(options):
    expected = gabor_kernel(0.2, **options)
    quarter = options | {"offset": options.get("offset", 0) - np.pi / 2}
    found = bank(from_skimage(0.2, **options), 31) + 1j * bank(from_skimage(0.2, **quarter), 31)
    rows, columns = (slice(15 - side // 2, 16 + side // 2) for side in expected.shape)
    np.testing.assert_allclose(found[rows, columns], expected, atol=1e-7)


@pytest.mark.parametrize("numbers", [(3, 0.7, 6, 1, 0.4), (3, np.pi / 2, 5, 0.5), (2, 0, 8, 2, -1)])
def test_matches_opencv(numbers):
    cv2 = pytest.importorskip("cv2")
    np.testing.assert_allclose(
        bank(from_opencv(*numbers), 31), cv2.getGaborKernel((31, 31), *numbers), atol=1e-5
    )


def test_a_turned_elongated_envelope_is_refused():
    with pytest.raises(GdlError, match="axis-aligned"):
        from_skimage(0.2, theta=[0, 0.7], sigma_x=2, sigma_y=3)
    with pytest.raises(GdlError, match="axis-aligned"):
        from_opencv(3, 0.7, 6, 0.5)


def test_the_closed_form_response_is_the_filters_transform():
    atoms = classic_bank(2, 3)
    filters = np.fft.ifftshift(bank(atoms, 65), axes=(-2, -1))
    axis = 2 * np.pi * np.fft.fftfreq(65)
    response = jax.jit(frequency_response)(
        atoms, np.stack(np.meshgrid(axis, axis, indexing="ij"), -1)
    )
    assert response.shape == (2, 3, 2, 65, 65)
    np.testing.assert_allclose(response, np.fft.fft2(filters), atol=2e-3)
    assert abs(response[1, 0, 0]).argmax() in (8, 57)  # an eighth of a cycle along the columns
