"""Check, time and train on one GPU, in slices of under ten minutes.

    python -m benchmarks.gpu_job --out DIR [--previous DIR] --golden FOLDER --config gdl_mog3

A slice takes up the next unfinished stage: the golden vectors, then the timings, then training.
It leaves results.json and the run in --out, for the next slice's --previous.
"""

import argparse
import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from benchmarks import cases, peers, timing
from gdl_jax.atomic import atomic_path

FORMS = {
    "scan, float32": {},
    "scan, tensorfloat32": {"precision": "tensorfloat32"},
    "scan, bfloat16": {"precision": "bfloat16"},
    "loop, tensorfloat32": {"precision": "tensorfloat32", "scan": "false"},
}
TOY = {"model.layers": "2", "model.subbands": "8", "model.size": "5", "data.crop": "16"}
_SAVING_SECONDS = 20


def golden_error(folder: Path) -> float:
    from benchmarks.golden import CASES, worst_errors

    return max(max(worst_errors(folder / f"{case}.npz").values()) for case in CASES)


def stages(golden: Path | None, overrides: dict[str, str]) -> dict[str, Callable[[], float]]:
    """Each runs in a process of its own, so that one library has the GPU at a time."""
    found: dict[str, Callable[[], float]] = {}
    if golden:
        found["golden error"] = partial(golden_error, golden)
    for what, ours in (("training", cases.training), ("inference", cases.inference)):
        if find_spec("torch"):
            found[f"{what} seconds, PyTorch"] = partial(
                peers.torch_network, overrides, what == "training"
            )
        for name, form in FORMS.items():
            found[f"{what} seconds, {name}"] = partial(ours, overrides | form)
    return found


def train_until(deadline: float, flags: list[str]) -> bool:
    """Train, pausing at the deadline, and say whether the run finished."""
    with subprocess.Popen([sys.executable, timing.ROOT / "train.py", *flags]) as process:
        try:
            process.wait(deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            process.terminate()
    if process.returncode not in (0, 143, -15):
        sys.exit(process.returncode)
    return process.returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--previous", type=Path, help="the last slice's --out, if it is elsewhere")
    parser.add_argument("--golden", type=Path, help="the folder of golden vectors")
    parser.add_argument("--config", default="gdl_mog3", help="a name in configs/")
    parser.add_argument("--minutes", type=float, default=9, help="the length of a slice")
    parser.add_argument("--train-only", action="store_true", help="skip the timings")
    parser.add_argument("--toy", action="store_true", help="rehearse at toy size")
    arguments, train_flags = parser.parse_known_args()
    deadline = time.monotonic() + 60 * arguments.minutes - _SAVING_SECONDS
    if arguments.previous:
        shutil.copytree(
            arguments.previous, arguments.out, copy_function=shutil.copyfile, dirs_exist_ok=True
        )
        for folder in (arguments.out, *filter(Path.is_dir, arguments.out.rglob("*"))):
            folder.chmod(0o755)  # the copy of a read-only folder is read-only
    record = arguments.out / "results.json"
    results: dict[str, Any] = json.loads(record.read_text()) if record.exists() else {}

    def note(name: str, value: Any) -> None:
        results[name] = value
        print(f"{name}: {value}", flush=True)
        with atomic_path(record, overwrite=True) as partial_record:
            partial_record.write_text(json.dumps(results, indent=2) + "\n")

    overrides, longest = TOY if arguments.toy else {}, 0.0
    for name, stage in stages(arguments.golden, overrides).items():
        if name not in results and not (arguments.train_only and "seconds" in name):
            start = time.monotonic()
            if start + 2 * longest > deadline:
                return
            note(name, timing.measure(stage)[0])
            longest = max(longest, time.monotonic() - start)
        if not results.get("golden error", 0) < 1e-4:
            sys.exit("The golden vectors do not match on this device.")
    flags = [
        f"--config={timing.ROOT}/configs/{arguments.config}.py",
        f"--workdir={arguments.out / arguments.config}",
        *(f"--config.{name}={value}" for name, value in overrides.items()),
    ]
    note(f"{arguments.config} finished", train_until(deadline, flags + train_flags))


if __name__ == "__main__":
    main()
