"""Convert a net.ckpt of the authors' PyTorch release into a model file."""

import argparse
import json
from pathlib import Path

from gdl_jax.atomic import refuse_existing
from gdl_jax.errors import GdlError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("checkpoint", type=Path, help="net.ckpt, or the folder that holds it")
    add("-o", "--output", type=Path, required=True, help="the model file to write")
    add("--args", type=Path, help="the authors' args.json (default: beside the checkpoint)")
    add("--overwrite", action="store_true", help="replace an existing file")


def run(arguments: argparse.Namespace) -> None:
    path = arguments.checkpoint
    path = path / "net.ckpt" if path.is_dir() else path
    refuse_existing(arguments.output, arguments.overwrite)
    args_path = arguments.args or path.with_name("args.json")
    try:
        args = dict(json.loads(args_path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise GdlError(f"{args_path} is not a JSON object: {error}") from None
    try:
        import torch
    except ImportError:
        raise GdlError("reading net.ckpt needs PyTorch: pip install torch") from None
    import numpy as np

    # A backtrack leaves the rate as a NumPy number, under the names of NumPy 1 or 2.
    scalar = np.float64().__reduce__()[0]
    numbers: list = [
        scalar,
        (scalar, "numpy.core.multiarray.scalar"),
        np.dtype,
        np.dtypes.Float64DType,
    ]
    with path.open("rb") as file, torch.serialization.safe_globals(numbers):
        try:
            saved = torch.load(file, map_location="cpu", weights_only=True)
            state = {
                name: value.numpy() for name, value in saved.get("net_state_dict", saved).items()
            }
        except Exception as error:  # PyTorch raises many kinds, with advice to load unsafely
            raise GdlError(f"{path} is damaged, or holds more than plain weights") from error

    from gdl_jax import import_torch, save

    model = import_torch(state, args)
    save(model, arguments.output, {"imported": args["model"]}, overwrite=arguments.overwrite)
    print(f"{arguments.output}: {model.parameter_count:,} parameters")
