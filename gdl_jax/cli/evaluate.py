"""Score a model: PSNR and SSIM for each picture and on average, beside published figures."""

import argparse
import json
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

from gdl_jax.atomic import atomic_path, refuse_existing
from gdl_jax.errors import GdlError

_HEADINGS = {
    "psnr": "PSNR",
    "ssim": "SSIM",
    "noisy_psnr": "noisy",
    "bilinear_psnr": "bilinear",
    "blur_psnr": "best blur",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", help="a model file, work directory or name (default: gray)")
    add("--data", nargs="+", help="named sets or folders (default: bsd68, or cbsd68 for colour)")
    add("--clean", help="the clean partners of a --data folder that is already noisy")
    add("--match-levels", action="store_true", help="with --clean: fit a gain and an offset first")
    add("--sigma", nargs="+", type=float, help="of the noise to add, out of 255 (default: 25)")
    add(
        "--estimator",
        choices=("true", "auto", "mad", "pca"),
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
    if arguments.json:
        refuse_existing(arguments.json, arguments.overwrite)
    options, scored = (_on_pairs if arguments.clean else _on_added_noise)(arguments)
    results = []
    for result in scored:
        rows = result["images"]
        result["mean"] = {key: fmean(row[key] for row in rows) for key in rows[0] if key != "name"}
        results.append(result)
        print(_table(result), flush=True)
    if arguments.json:
        with atomic_path(arguments.json, overwrite=arguments.overwrite) as partial:
            partial.write_text(json.dumps({**options, "results": results}, indent=2) + "\n")


def _on_pairs(arguments: argparse.Namespace) -> tuple[dict[str, Any], Iterator[dict[str, Any]]]:
    from tqdm import tqdm

    from gdl_jax.analysis.pairs import score_pair
    from gdl_jax.data.sources import paired_files

    if len(arguments.data or ()) != 1:
        raise GdlError("--clean needs --data to name the one folder of noisy pictures")
    if arguments.sigma or arguments.bayer or arguments.estimator == "true":
        raise GdlError("with --clean no noise is added, so there is no --sigma, --bayer or true σ")
    options = {name: getattr(arguments, name) for name in ("model", "ensemble", "match_levels")}
    options["estimator"], (name,) = arguments.estimator or "auto", arguments.data
    pairs = tqdm(paired_files(name, arguments.clean), name, leave=False, disable=None)
    rows = [row for pair in pairs for row in score_pair(*pair, **options)]
    return options, iter([{"data": name, "sigma": None, "published": {}, "images": rows}])


def _on_added_noise(
    arguments: argparse.Namespace,
) -> tuple[dict[str, Any], Iterator[dict[str, Any]]]:
    from tqdm import tqdm

    from gdl_jax.analysis.published import published
    from gdl_jax.analysis.scores import score
    from gdl_jax.data.sources import open_source
    from gdl_jax.inference.settings import check_amount
    from gdl_jax.weights.file import how_trained, load

    if arguments.match_levels:
        raise GdlError("--match-levels needs --clean")
    sigmas, which = arguments.sigma or [25.0], arguments.model or "gray"
    check_amount("sigma", sigmas)
    model = load(which)
    channels = model.architecture.channels
    options = {name: getattr(arguments, name) for name in ("bayer", "ensemble", "seed")}
    options["estimator"] = arguments.estimator or "true"
    if arguments.bayer is None:
        options["bayer"] = how_trained(which).get("config", {}).get("noise.bayer", False)
    names = arguments.data or ["bsd68" if channels == 1 else "cbsd68"]
    sources = [(name, open_source(name, channels, flag="--data")) for name in names]

    def results() -> Iterator[dict[str, Any]]:
        for (name, source), sigma in product(sources, sigmas):
            scores = score(model, source, sigma, **options)
            rows = list(tqdm(scores, name, len(source.names), leave=False, disable=None))
            cited = {} if options["bayer"] else published(name, channels, sigma)
            yield {"data": name, "sigma": sigma, "published": cited, "images": rows}

    return {"model": which, **options}, results()


def _table(result: dict[str, Any]) -> str:
    added = "" if result["sigma"] is None else f", σ={result['sigma']:g}"
    title, keys = result["data"] + added, list(result["mean"])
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
