"""Starting tiny runs and reading what they leave."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

TINY = Path(__file__).with_name("tiny.py")
TRAIN = Path(__file__).parents[2] / "train.py"


def flags(workdir, data, **options):
    """Options are named with __ for the dot."""
    named = (f"--config.{name.replace('__', '.')}={value}" for name, value in options.items())
    return [f"--config={TINY}", f"--workdir={workdir}", f"--config.data.train={data}", *named]


def start(words, devices=1, prefix=()):
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": str(devices)}
    command = [*prefix, sys.executable, TRAIN, *words]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, env=environment, **pipes)


def finish(process, status=0):
    try:
        output = process.communicate(timeout=240)[0]
    finally:
        process.kill()
    assert process.returncode == status, output
    return output


def wait_for(process, happened):
    deadline = time.monotonic() + 240
    while not happened():
        assert process.poll() is None, process.communicate()[0]
        assert time.monotonic() < deadline
        time.sleep(0.001)


def logged(workdir, key):
    """{step: value} from the whole lines of a run's log."""
    path = Path(workdir, "log.jsonl")
    lines = map(json.loads, path.read_text().split("\n")[:-1] if path.exists() else [])
    return {line["step"]: line[key] for line in lines if key in line}
