"""Fill the page's template with a model's figures, and with its work on a picture."""

import base64
import io
from pathlib import Path
from typing import Any

import imagecodecs
import jinja2
import numpy as np
from matplotlib.figure import Figure

from gdl_jax.analysis import noise_plots, plots
from gdl_jax.analysis.atoms import COLUMNS, dictionary_atoms
from gdl_jax.analysis.mosaic import dictionary
from gdl_jax.analysis.trace import Trace
from gdl_jax.model.gabor import GaborParams, gabor_bank
from gdl_jax.model.initialise import initialise
from gdl_jax.model.parameters import Model, untie

_SHOWN_QUANTILES = (0.002, 0.998)  # so that a stray pixel cannot set the contrast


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
    data["layer"], pictures = architecture.layers, dict[str, Any]()
    if isinstance(banks := untie(model).synthesis, GaborParams):
        figures["frequencies"] = plots.plot_frequency_plane(model)
        alone = GaborParams(*(np.expand_dims(leaf[-1], 3) for leaf in banks))
        data["atoms"] = _rounded(dictionary_atoms(model))
        data["atomPictures"] = _rounded(np.asarray(gabor_bank(alone, architecture.size)))
    if traced:
        pictures, data["levels"] = _comparison(traced.given, traced.result)
        figures |= {
            "noise": noise_plots.plot_noise(traced.report.noise, *data["levels"]["shown"]),
            "layers": plots.plot_layers(traced.layers),
            "sparsity": plots.plot_sparsity(traced.layers),
            "busiest": plots.plot_busiest(traced.layers),
        }
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True
    )
    return templates.get_template("page.html").render(
        name=name,
        model=model,
        image=image,
        traced=traced,
        noise=traced and noise_plots.in_words(traced.report.noise),
        pictures=pictures,
        data=data,
        figures={key: _figure_uri(figure) for key, figure in figures.items()},
    )


def _comparison(given: np.ndarray, result: np.ndarray) -> tuple[dict[str, str], dict[str, Any]]:
    """Both as PNG, whose samples give the file's values as offset + step · sample."""
    finite = np.isfinite(given) & np.isfinite(result)
    before, after = (
        x[finite].astype(float) if finite.any() else np.zeros(1) for x in (given, result)
    )
    black, white = np.quantile(after, _SHOWN_QUANTILES)
    removed = 3 * float(np.sqrt(np.mean((before - after) ** 2)))
    room = 8 * (white - black + removed) or 1
    low, high = max(before.min(), black - room), min(before.max(), white + room)
    offset, step = low, (high - low) / 65535 or 1.0
    if given.dtype.kind in "iu" and given.dtype.itemsize <= 2:
        offset, step = np.iinfo(given.dtype.name).min, 1.0

    def encoded(pixels: np.ndarray) -> str:
        samples = np.rint(np.nan_to_num((pixels - np.float64(offset)) / step).clip(0, 65535))
        samples = samples.astype("u1" if given.itemsize == 1 else "u2")
        # Browsers decode PNG to 8 bits, so the page's script does it, which needs plain rows.
        return _uri(imagecodecs.png_encode(samples, filter=imagecodecs.PNG.FILTER.NONE))

    levels = {"offset": float(offset), "step": float(step), "removed": removed or step}
    levels["shown"] = [float(black), float(white if white > black else black + step)]  # type: ignore[assignment]
    return {"given": encoded(given), "denoised": encoded(result)}, levels


def _rounded(array: np.ndarray) -> list:
    """To five significant digits."""
    return np.char.mod("%.5g", array).astype(float).tolist()


def _figure_uri(figure: Figure) -> str:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=110, metadata={"Software": None})
    return _uri(file.getvalue())


def _uri(png: bytes | bytearray | memoryview) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()
