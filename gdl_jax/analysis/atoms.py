"""A Gabor model's atoms as a table."""

import csv
from pathlib import Path

import numpy as np

from gdl_jax.errors import GdlError
from gdl_jax.model.gabor import GaborParams
from gdl_jax.model.parameters import Model, untie
from gdl_jax.model.rotations import Banks

COLUMNS = ("alpha", "a_row", "a_column", "omega_row", "omega_column", "psi")


def atom_numbers(banks: Banks) -> np.ndarray:
    """(..., S, 6), in the order of COLUMNS."""
    if not isinstance(banks, GaborParams):
        raise GdlError("this model's filters are free, so it has no atoms")
    alpha, a, omega, psi = map(np.asarray, banks)
    return np.concatenate([alpha[..., None], a, omega, psi[..., None]], axis=-1)


def dictionary_atoms(model: Model) -> np.ndarray:
    """D's atoms, (M, C, S, 6)."""
    return atom_numbers(untie(model).synthesis)[-1]


def write_csv(model: Model, path: Path) -> None:
    """A row for each atom of each bank: A from layer 0, B from layer 1, and the dictionary D."""
    model = untie(model)
    analysis, synthesis = atom_numbers(model.analysis), atom_numbers(model.synthesis)
    banks = (("A", 0, analysis), ("B", 1, synthesis[:-1]), ("D", len(synthesis), synthesis[-1:]))
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(("bank", "layer", "subband", "channel", "atom", *COLUMNS))
        for name, first, numbers in banks:
            for layer, *rest in np.ndindex(numbers.shape[:-1]):
                table.writerow((name, first + layer, *rest, *numbers[layer, *rest]))
