"""Work is divided between cores, and the result does not show how."""

import threading
from functools import partial

import numpy as np
import pytest
import tifffile

from gdl_jax import Cancelled, denoise
from gdl_jax.inference import workers
from gdl_jax.inference.workers import in_parallel, workers_for
from tests.inference.scenes import scene
from tests.support import noisy


@pytest.fixture
def cores(monkeypatch):
    return lambda count: monkeypatch.setattr(workers, "cpu_cores", lambda: count)


def test_tasks_run_together_come_in_order_and_divide_the_cores(cores):
    cores(6)
    meeting = threading.Barrier(3, timeout=30)

    def task(number):
        meeting.wait()
        return number, workers_for()

    found = in_parallel((partial(task, number) for number in range(9)), 3)
    assert list(found) == [(number, 2) for number in range(9)]
    assert workers_for() == 6 and workers_for(10**8) == 1


def test_a_failure_stops_the_loops_inside_other_tasks(cores):
    cores(2)
    started, ended = threading.Event(), []

    def endless():
        with pytest.raises(Cancelled):
            for _ in in_parallel(iter(lambda: started.set, None), 1):
                pass
        ended.append(True)

    with pytest.raises(ZeroDivisionError):
        list(in_parallel([lambda: started.wait(30) / 0, endless], 2))
    assert ended


def test_a_stack_is_the_same_on_any_number_of_cores(cores):
    y, results = noisy([scene(0)] * 11, 0.1), []
    for count in (1, 5):
        cores(count)
        results.append(denoise(y))
    np.testing.assert_array_equal(*results)


def test_each_file_of_a_folder_gets_its_own_warning(gdl, tmp_path, cores):
    cores(3)
    (folder := tmp_path / "in").mkdir()
    for number in range(6):
        side = 6 if number % 2 else 128
        tifffile.imwrite(folder / f"{number}.tif", noisy(scene(0), 0.1)[:side, :side])
    _, said, errors = gdl("denoise", folder, "-o", tmp_path / "out")
    warned = [line for line in errors.replace("\r", "\n").splitlines() if "left as it was" in line]
    assert sorted(line.split(".tif")[0][-1] for line in warned) == ["1", "3", "5"]
    assert [line.split(".tif")[0][-1] for line in said.splitlines()] == list("012345")
