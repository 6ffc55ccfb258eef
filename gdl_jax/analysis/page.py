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
from gdl_jax.analysis.trace import LARGEST_SIDE, Trace
from gdl_jax.model.gabor import GaborParams, gabor_bank
from gdl_jax.model.initialise import initialise
from gdl_jax.model.parameters import Model, untie


def render(
    model: Model, name: str, training: dict[str, Any], image: str, traced: Trace | None
) -> str:
    """The page for a model, and for its work on the picture of that name."""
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
    if traced:
        # Both are shown over the result's range, which a stray pixel cannot stretch.
        low, high = np.nanquantile(
            np.where(np.isfinite(traced.result), traced.result, np.nan), [0.001, 0.999]
        )
        given, result = (
            np.nan_to_num((x - low) / (high - low or 1), posinf=1, neginf=0) for x in traced[:2]
        )
        figures |= {
            "removed": plots.plot_result(given, result),
            "layers": plots.plot_layers(traced.layers),
            "sparsity": plots.plot_sparsity(traced.layers),
            "busiest": plots.plot_busiest(traced.layers),
        }
    template = jinja2.Template(
        Path(__file__).with_name("page.html").read_text("utf-8"), autoescape=True
    )
    return template.render(
        name=name,
        model=model,
        image=image,
        traced=traced,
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
