"""Train a network. Running the same command again resumes it."""

import argparse
import gc
import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gdl_jax.errors import GdlError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Any option of the config can be set as --config.NAME=VALUE."
    parser.add_argument(
        "--config", help="a config file or a shipped one's name; with only start_from, finetune"
    )
    parser.add_argument("--workdir", help="a folder or gs:// URL (default: runs/CONFIG)")
    parser.add_argument("--show", action="store_true", help="print every option and exit")
    hosts = parser.add_argument_group("several hosts")
    hosts.add_argument("--distributed", action="store_true", help="detect Slurm or a TPU pod")
    hosts.add_argument("--coordinator", metavar="HOST:PORT", help="or name the first host")
    hosts.add_argument("--processes", type=int, help="with --coordinator: how many there are")
    hosts.add_argument("--rank", type=int, help="with --coordinator: this one's number, from 0")
    parser.set_defaults(overrides=[])


def config_overrides(words: list[str]) -> dict[str, str]:
    overrides, rest = {}, iter(words)
    for word in rest:
        name, equals, text = word.partition("=")
        if not name.startswith("--config."):
            raise GdlError(f"no such option as {name}; config options start with --config.")
        value = text if equals else next(rest, None)
        if value is None:
            raise GdlError(f"{name} needs a value, as in {name}=VALUE")
        overrides[name.removeprefix("--config.")] = value
    return overrides


@contextmanager
def _failing_in_one_line() -> Iterator[None]:
    """Orbax logs each failure that it also raises, and its abandoned writes complain when freed."""
    for name in ("absl", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", "coroutine .* was never awaited")
    hook, sys.unraisablehook = sys.unraisablehook, lambda _: None
    try:
        yield
    except (GdlError, OSError):
        gc.freeze()
        raise  # with the hook still off, as writes go on failing in other threads until the exit
    sys.unraisablehook = hook


def run(arguments: argparse.Namespace) -> int:
    from gdl_jax.training import devices, options

    overrides = config_overrides(arguments.overrides)
    if not arguments.config and "start_from" not in overrides:
        raise GdlError("give --config, or a model to fine-tune as --config.start_from")
    chosen = arguments.config or "finetune"
    config = options.load_config(chosen, overrides)
    if arguments.show:
        for name, value in options.flatten(config).items():
            print(f"--config.{name}={options.as_text(value)}")
        return 0
    cluster = (arguments.coordinator, arguments.processes, arguments.rank)
    if cluster.count(None) not in (0, 3):
        raise GdlError("--coordinator, --processes and --rank go together")
    if arguments.distributed or arguments.coordinator:
        devices.join_cluster(*cluster)
    else:  # hosts must have equal numbers of devices, whatever their cores
        devices.use_cores_as_devices(config.data.batch)

    from gdl_jax.training.loop import train

    workdir = (arguments.workdir or f"runs/{Path(chosen).stem}").rstrip("/")
    with _failing_in_one_line():
        outcome = train(config, workdir)
    if outcome.stopped_by:
        print(f"Saved at step {outcome.step}; run the same command to resume.", file=sys.stderr)
        return 128 + outcome.stopped_by
    print(f"Validation PSNR {outcome.validation_psnr:.2f} dB after {outcome.step} steps.")
    given, start = outcome.input_psnr, outcome.start_psnr
    print(f"The input scores {given:.2f} dB, and the starting model {start:.2f}.")
    for name, psnr in (("its input", given), ("the starting model", start)):
        if (loss := psnr - outcome.validation_psnr) > 0.005:
            worse = f"the model is {loss:.2f} dB below {name}"
            print(f"gdl: training made things worse: {worse}", file=sys.stderr)
    print(f"Model: {workdir}/model.npz\nA noisy and a denoised picture: {workdir}/sample.png")
    return 0
