"""Fig. 3: CDLNet's, GDLNet's and the initial dictionary, all from the authors' random start."""

import numpy as np

from experiments.paper.study import CDLNET, MOG1, Study, main
from gdl_jax.analysis.mosaic import dictionary
from gdl_jax.analysis.plots import plot_dictionaries
from gdl_jax.model.initialise import initialise

_RANDOM = {"init": "random"}
_ALIKE = 0.8  # the normalised correlation from which one filter counts as a copy of another


def off_centre(filters: np.ndarray) -> float:
    """The mean distance, in pixels, from the middle of (M, P, P) filters to their energy's."""
    energy = filters**2 / (filters**2).sum((1, 2), keepdims=True)
    grid = np.indices(filters.shape[1:]) - filters.shape[-1] // 2
    return float(np.linalg.norm(np.einsum("mij,aij->ma", energy, grid), axis=1).mean())


def shifted_copies(filters: np.ndarray) -> float:
    """The share of filters that are like another once shifted, and unlike it in place."""
    unit = filters / np.linalg.norm(filters, axis=(1, 2), keepdims=True)
    spectra = np.fft.fft2(unit, [2 * side for side in unit.shape[1:]])
    likeness = np.abs(np.fft.ifft2(spectra[:, None] * spectra.conj()))
    copies = (likeness.max((2, 3)) > _ALIKE) & (likeness[..., 0, 0] <= _ALIKE)
    return float(copies.any(1).mean())


def run(study: Study) -> None:
    seeds, gabor = range(study.seeds), MOG1 | _RANDOM
    models = {
        "CDLNet": [study.model(CDLNET | _RANDOM, seed) for seed in seeds],
        "GDLNet": [study.model(gabor, seed) for seed in seeds],
        "GDLNet, untrained": [initialise(study.config(gabor).model, s, "random") for s in seeds],
    }
    rows = []
    for name, runs in models.items():
        banks = [dictionary(model)[..., 0] for model in runs]
        rows.append([name, list(map(off_centre, banks)), list(map(shifted_copies, banks))])
    study.write_table("figure3", ["Dictionary", "Pixels off centre", "Share with a copy"], rows)
    study.write_figure("figure3", plot_dictionaries({n: runs[0] for n, runs in models.items()}))


if __name__ == "__main__":
    main(run, __doc__)
