"""Score a model: PSNR and SSIM for each picture and on average, beside published figures."""

import argparse
import json
from pathlib import Path
from statistics import fmean
from typing import Any

from gdl_jax.atomic import atomic_path, refuse_existing

_HEADINGS = {"psnr": "PSNR", "ssim": "SSIM", "noisy_psnr": "noisy", "bilinear_psnr": "bilinear"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", default="gray", help="a model file, work directory or name (default: gray)")
    add("--data", nargs="+", help="named sets or folders (default: bsd68, or cbsd68 for colour)")
    add("--sigma", nargs="+", type=float, default=[25.0], help="out of 255 (default: 25)")
    add(
        "--estimator",
        choices=("true", "auto", "mad", "pca"),
        default="true",
        help="give the model the true σ (default) or an estimate",
    )
    add(
        "--bayer",
        action=argparse.BooleanOptionalAction,
        help="score demosaicing (default: if the model was trained for it)",
    )
    add("--ensemble", action="store_true", help="average over 8 flips and turns")
    add("--seed", type=int, default=0, help="of the noise")
    add("--json", type=Path, metavar="FILE", help="also write the scores as JSON")
    add("--overwrite", action="store_true", help="replace an existing JSON file")


def run(arguments: argparse.Namespace) -> None:
    from tqdm import tqdm

    from gdl_jax.analysis.published import published
    from gdl_jax.analysis.scores import score
    from gdl_jax.data.sources import open_source
    from gdl_jax.inference.denoise import check_amounts
    from gdl_jax.weights.file import how_trained, load

    for sigma in arguments.sigma:
        check_amounts(sigma, 1.0)
    if arguments.json:
        refuse_existing(arguments.json, arguments.overwrite)
    model = load(arguments.model)
    channels = model.architecture.channels
    options = {
        name: getattr(arguments, name) for name in ("estimator", "bayer", "ensemble", "seed")
    }
    if arguments.bayer is None:
        options["bayer"] = how_trained(arguments.model).get("config", {}).get("noise.bayer", False)
    names = arguments.data or ["bsd68" if channels == 1 else "cbsd68"]
    results = []
    for name, source in [(name, open_source(name, channels, flag="--data")) for name in names]:
        for sigma in arguments.sigma:
            scores = score(model, source, sigma, **options)
            rows: list[Any] = list(tqdm(scores, name, len(source.names), leave=False, disable=None))
            results.append(
                {
                    "data": name,
                    "sigma": sigma,
                    "mean": {
                        key: fmean(row[key] for row in rows) for key in rows[0] if key != "name"
                    },
                    "published": {} if options["bayer"] else published(name, channels, sigma),
                    "images": rows,
                }
            )
            print(_table(results[-1]), flush=True)
    if arguments.json:
        with atomic_path(arguments.json, overwrite=arguments.overwrite) as partial:
            report = {"model": arguments.model, **options, "results": results}
            partial.write_text(json.dumps(report, indent=2) + "\n")


def _table(result: dict[str, Any]) -> str:
    title, keys = f"{result['data']}, σ={result['sigma']:g}", list(result["mean"])
    cited = [
        {"name": f"{name} (published)", "psnr": db} for name, db in result["published"].items()
    ]
    rows = [*result["images"], {"name": "mean", **result["mean"]}, *cited]
    width = max(len(title), *(len(row["name"]) for row in rows))
    lines = [title.ljust(width) + "".join(f"{_HEADINGS[key]:>10}" for key in keys)]
    for row in rows:
        cells = (f"{row[key]:10.{4 if key == 'ssim' else 2}f}" for key in keys if key in row)
        lines.append(row["name"].ljust(width) + "".join(cells))
    return "\n".join(lines) + "\n"
