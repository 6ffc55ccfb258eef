"""Seeded pictures, noise and junk."""

import numpy as np
from scipy.ndimage import gaussian_filter

SIDE = 128
ROWS, COLUMNS = np.indices((SIDE, SIDE))


def scene(seed):
    """Soft shading, sharp patches and a little fine texture, from 0.1 to 0.9."""
    rng = np.random.default_rng(seed)

    def field(width):
        values = gaussian_filter(rng.normal(size=(SIDE, SIDE)), width)
        return values / values.std()

    picture = (
        field(20) + np.tanh(8 * field(rng.uniform(6, 12))) + 0.2 * field(1.5) * (field(15) > 0.5)
    )
    return 0.1 + 0.8 * (picture - picture.min()) / np.ptp(picture)


def error(result, clean, where=...):
    return np.sqrt(np.mean((np.float64(result) - clean)[where] ** 2))


def _white(rng, clean):
    return rng.normal(size=clean.shape) * 10 ** rng.uniform(-1.7, -0.7)


def _photons(rng, clean):
    photons = 10 ** rng.uniform(-1, 3)
    return rng.poisson(clean * photons) / photons - clean


def _photomultiplier(rng, clean):
    photons = 10 ** rng.uniform(0, 2)
    return rng.gamma(2 * rng.poisson(clean * photons), 0.5) / photons - clean


def _blurred(rng, clean):
    return gaussian_filter(2 * _white(rng, clean), rng.uniform(0.5, 0.9))


def _along_rows(rng, clean):
    return gaussian_filter(_white(rng, clean), (0, rng.uniform(0.6, 1.5)))


def _heavy_tailed(rng, clean):
    return rng.standard_t(4, clean.shape) * 10 ** rng.uniform(-1.7, -1)


def _vignetted(rng, clean):
    return _white(rng, clean) * (0.3 + np.hypot(ROWS - 60, COLUMNS - 70) ** 2 / 2500)


def _tone_curve(rng, clean):
    photons = 10 ** rng.uniform(1.5, 3)
    return (rng.poisson(clean**2.2 * photons) / photons) ** (1 / 2.2) - clean


NOISES = {
    kind.__name__[1:]: kind
    for kind in (
        *(_white, _photons, _photomultiplier, _blurred),
        *(_along_rows, _heavy_tailed, _vignetted, _tone_curve),
    )
}
