"""Real processes: killed, interrupted, out of space, and spread over devices and hosts."""

import os
import shlex
import signal
import subprocess
import sys

import numpy as np
import pytest

from gdl_jax import load
from tests.support import assert_trees_close, needs_namespace
from tests.training.runs import TRAIN, finish, flags, logged, start, wait_for

LONG = {"steps": 1800, "checkpoint_every": 300, "log_every": 50}


def saved_steps(workdir):
    return sorted(int(p.name) for p in workdir.glob("checkpoints/*") if p.name.isdigit())


def test_a_run_stopped_in_every_way_ends_as_an_unbroken_one(folder, tmp_path, gdl, refused):
    # A budget of three pictures, so that the order of streamed data is tested too.
    options = LONG | {"data__memory_gb": 1.7e-5}
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    assert gdl("train", *flags(whole, folder, **options))[0] == 0
    words = flags(broken, folder, **options)

    def past(step):
        return lambda: max(logged(broken, "loss"), default=0) >= step

    process = start(words)
    wait_for(process, past(50))
    process.send_signal(signal.SIGSTOP)
    assert "another process is training" in refused("train", *words)
    process.send_signal(signal.SIGTERM)
    process.send_signal(signal.SIGCONT)
    output = finish(process, 143)
    assert f"Saved at step {saved_steps(broken)[-1]};" in output

    process = start(words)
    wait_for(process, lambda: past(600)() and any(broken.glob("checkpoints/*tmp*")))
    process.kill()  # in the middle of a save
    finish(process, -9)

    process = start(words)
    wait_for(process, past(1000))
    process.send_signal(signal.SIGINT)
    assert "run the same command to resume" in finish(process, 130)

    process = start(words)
    wait_for(process, past(saved_steps(broken)[-1] + 100))
    process.kill()
    finish(process, -9)

    assert "Resuming from step" in gdl("train", *words)[2]
    assert (broken / "model.npz").read_bytes() == (whole / "model.npz").read_bytes()
    assert logged(broken, "loss") == logged(whole, "loss")
    assert len((broken / "log.jsonl").read_text().splitlines()) == 1800 // 50 + 7


@pytest.fixture(scope="module")
def on_one_device(folder, tmp_path_factory):
    from gdl_jax.cli import main

    workdir = tmp_path_factory.mktemp("one")
    assert main(["train", *flags(workdir, folder)]) == 0
    return workdir


def assert_same_run(workdir, reference):
    for key in ("loss", "validation_psnr"):
        assert logged(workdir, key) == pytest.approx(logged(reference, key), rel=1e-4)
    assert_trees_close(load(workdir), load(reference), 1e-3)


def test_two_devices_match_one_and_four_resume_their_checkpoint(folder, tmp_path, on_one_device):
    finish(start(flags(tmp_path, folder), devices=2))
    assert_same_run(tmp_path, on_one_device)
    (tmp_path / "checkpoints/40").rename(tmp_path / "discarded")
    (tmp_path / "model.npz").unlink()
    # Four devices do not divide the batch of six.
    assert "Resuming from step 30" in finish(start(flags(tmp_path, folder), devices=4))
    assert_same_run(tmp_path, on_one_device)


def test_two_hosts_match_one_and_one_resumes_their_checkpoint(folder, tmp_path, on_one_device, gdl):
    # Gloo picks its own interface, so the hosts get a network that has only loopback.
    needs_namespace("-rn", "ip link set lo up")
    host = shlex.join([sys.executable, str(TRAIN), *flags(tmp_path, folder)])
    host += " --coordinator=127.0.0.1:29517 --processes=2 --rank"
    script = f"ip link set lo up; timeout 200 {host}=1 & timeout 200 {host}=0 && wait $!"
    result = subprocess.run(["unshare", "-rn", "sh", "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert_same_run(tmp_path, on_one_device)
    (tmp_path / "checkpoints/40").rename(tmp_path / "discarded")
    (tmp_path / "model.npz").unlink()
    assert "Resuming from step 30" in gdl("train", *flags(tmp_path, folder))[2]
    assert_same_run(tmp_path, on_one_device)


def test_a_full_disk_leaves_the_last_checkpoint_whole(folder, tmp_path, on_one_device, gdl):
    needs_namespace("-rm", f"mount -t tmpfs none {tmp_path}")
    disk, after = tmp_path / "disk", tmp_path / "after"
    disk.mkdir()
    train = shlex.join([sys.executable, str(TRAIN), *flags(disk, folder)])
    script = f"""
        mount -t tmpfs -o size=2m none {disk}
        cp -r {on_one_device}/. {disk} && rm -r {disk}/checkpoints/40
        cat /dev/zero > {disk}/filler 2> /dev/null; truncate -s -36K {disk}/filler
        timeout 200 {train}; status=$?
        cp -r {disk} {after}; exit $status
    """
    result = subprocess.run(["unshare", "-rm", "sh", "-c", script], capture_output=True, text=True)
    assert result.returncode == 1, result.stderr
    assert "no space left" in result.stderr.lower().splitlines()[-1], result.stderr
    assert "Traceback" not in result.stderr, result.stderr
    assert np.array_equal(load(after).tau1, load(on_one_device).tau1)
    assert "Resuming from step" in gdl("train", *flags(after, folder))[2]
    assert_trees_close(load(after), load(on_one_device))


def test_soap_finishes_when_every_core_is_a_device(folder, tmp_path):
    """Batched `eigh` at these sizes waits for threads that the devices hold."""
    if not hasattr(os, "sched_getaffinity") or len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two cores that a process can be held to")
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    model = {"model__layers": 18, "model__subbands": 64, "model__gated": True}
    words = flags(tmp_path, folder, optimizer__method="soap", steps=5, **model)
    finish(start(words, devices=2, prefix=("taskset", "-c", cores)))
    assert 5 in logged(tmp_path, "validation_psnr")
