"""The inspection page: one HTML file that needs no network."""

import base64
import io
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure

from gdl_jax.analysis import plots
from gdl_jax.analysis.atoms import COLUMNS, dictionary_atoms
from gdl_jax.analysis.mosaic import dictionary
from gdl_jax.images import middle, read_unit
from gdl_jax.model.apply import encode
from gdl_jax.model.gabor import GaborParams, gabor_bank
from gdl_jax.model.initialise import initialise
from gdl_jax.model.parameters import Model, untie
from gdl_jax.noise.blind import estimate_noise
from gdl_jax.noise.model import NoiseModel

LARGEST_SIDE = 384  # every layer's codes are held at once


def render(
    model: Model, name: str, training: dict[str, Any], image: Path | None, sigma: float | None
) -> str:
    """The page for a model, and for its work on the middle of `image` with σ out of 255."""
    architecture, config = model.architecture, training.get("config", {})
    start = initialise(architecture, config.get("seed", 0), config.get("init", "random"))
    own_start = config and not config.get("start_from")
    dictionaries = {
        "initial" if own_start else "untrained, for comparison": start,
        "learned": model,
    }
    figures = {
        "dictionaries": plots.plot_dictionaries(dictionaries),
        "thresholds": plots.plot_thresholds(model),
        "steps": plots.plot_step_sizes(model),
    }
    data: dict[str, Any] = {"filters": _rounded(dictionary(model)), "columns": COLUMNS}
    if isinstance(banks := untie(model).synthesis, GaborParams):
        figures["plane"] = plots.plot_frequency_plane(model)
        alone = GaborParams(*(np.expand_dims(leaf[-1], 3) for leaf in banks))
        data["atoms"] = _rounded(dictionary_atoms(model))
        data["atomPictures"] = _rounded(np.asarray(gabor_bank(alone, architecture.size)))
    noise = None
    if image is not None:
        picture = read_unit([image], architecture.channels)[0]
        noise = estimate_noise(255 * picture) if sigma is None else NoiseModel(sigma)
        picture = middle(picture, LARGEST_SIDE)
        layers = encode(
            model, picture, noise.sigma / 255, correlation=noise.correlation, every_layer=True
        )
        figures |= {
            "removed": plots.plot_removed(picture, layers),
            "layers": plots.plot_layers(layers),
            "sparsity": plots.plot_sparsity(layers),
            "busiest": plots.plot_busiest(layers),
        }
    template = jinja2.Template(
        Path(__file__).with_name("page.html").read_text("utf-8"), autoescape=True
    )
    return template.render(
        name=name,
        model=model,
        image=image and image.name,
        noise=noise,
        side=LARGEST_SIDE,
        data=data,
        figures={key: _inline(figure) for key, figure in figures.items()},
    )


def _rounded(array: np.ndarray) -> list:
    return array.astype(np.float64).round(5).tolist()


def _inline(figure: Figure) -> str:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=110, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
