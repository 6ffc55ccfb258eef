"""The training loop.

It resumes from the work directory if it can, else starts from `start_from`, else from scratch.
Every decision falls on a fixed step and every random draw follows from the step, so a run that is
killed and resumed ends exactly as an unbroken one does.
"""

import math
import signal
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import jax
import numpy as np

from gdl_jax.errors import GdlError, option
from gdl_jax.model.grow import grow, obstacle
from gdl_jax.model.initialise import initialise
from gdl_jax.model.parameters import Model
from gdl_jax.training.checkpoints import Checkpoints, Ledger
from gdl_jax.training.config import Config
from gdl_jax.training.devices import largest_across_hosts, make_mesh, replicate
from gdl_jax.training.feed import Feed
from gdl_jax.training.optimizer import initial_moments, learning_rates, schedule
from gdl_jax.training.options import flatten
from gdl_jax.training.report import Report
from gdl_jax.training.step import State, make_step, make_validation
from gdl_jax.training.workdir import Workdir, open_workdir
from gdl_jax.weights.file import load, save

COLLAPSE_DB = 2.0
RATE_AFTER_ROLLBACK = 0.8
MOST_FAILURES = 5
# Steps are queued for about this long before the host waits for them.
_BURST_SECONDS = 0.25


@dataclass(frozen=True)
class Outcome:
    model: Model  # as of the last good validation
    step: int
    validation_psnr: float
    stopped_by: int  # the signal that paused the run, or 0 if it finished
    input_psnr: float  # of the validation crops as they are given
    start_psnr: float


def train(config: Config, workdir: str) -> Outcome:
    """Train to the end of the schedule, or until SIGTERM or SIGINT, in a folder or gs:// URL."""
    with open_workdir(workdir) as place:
        run = _Run(_fitted_to_start(config, place), place)
        with closing(run), _noting_signals() as received:
            return run.until_stopped(received)


@contextmanager
def _noting_signals() -> Iterator[list[int]]:
    received = [0]
    main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGTERM, signal.SIGINT) if main else ()
    before = {n: signal.signal(n, lambda number, _: received.append(number)) for n in numbers}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _teacher(config: Config) -> Model | None:
    teacher = load(config.teacher) if config.teacher else None
    if teacher and teacher.architecture.channels != config.model.channels:
        raise GdlError(
            f"the teacher is for {teacher.architecture.channels} channels "
            f"and the model for {config.model.channels}"
        )
    return teacher


def _psnr(error: float) -> float:
    """Not a number for a negative error, which means that SURE's estimate has broken down."""
    return -10 * math.log10(max(error, 1e-12)) if 0 <= error < math.inf else math.nan


def _settings(config: Config) -> dict[str, Any]:
    return flatten(config) | config.custom.names()


def _say(message: str) -> None:
    if jax.process_index() == 0:
        print(message, file=sys.stderr)


def _fitted_to_start(config: Config, place: Workdir) -> Config:
    """With the starting model's architecture, if that cannot grow into the config's."""
    own, recorded = _settings(config), place.recorded(_settings(Config())) or {}
    settled = all(recorded.get(name) == own[name] for name in own if name.startswith("model."))
    if config.start_from is None or settled:
        return config
    trained = load(config.start_from).architecture
    if not obstacle(trained, config.model):
        return config
    _say(f"Taking the architecture of {config.start_from}.")
    return replace(config, model=trained)


class _Run:
    def __init__(self, config: Config, place: Workdir) -> None:
        self.config, self.place, self.mesh = config, place, make_mesh()
        self.feed = Feed(config, self.mesh)
        if jax.process_index() == 0:
            place.claim(_settings(config) | {"data": self.feed.fingerprint}, _settings(Config()))
        model = initialise(config.model, config.seed, config.init)
        rates = learning_rates(config.optimizer, model)
        self.step: Any = make_step(config, self.mesh, rates, _teacher(config))
        self.validate = make_validation(self.feed.validation_config, self.mesh)
        self.checkpoints = Checkpoints(place.root / "checkpoints")
        # `good` is the last state that passed validation. It is saved beside the current one so
        # that a pause between validations cannot change where a rollback goes.
        self.good = self._starting_state(model)
        if restored := self.checkpoints.restore({"current": self.good, "good": self.good}, _say):
            self.ledger, arrays = restored
            self.state, self.good = arrays["current"], arrays["good"]
        else:
            if config.start_from is not None:
                self.good = self._starting_state(grow(load(config.start_from), model))
            self.state, psnr = self._copy(self.good), self._validation(self.good)[0]
            if config.loss == "sure" and math.isnan(psnr):
                raise GdlError(
                    "SURE finds a negative error before any training, so the noise is weaker than "
                    f"it was taken to be; give its σ as {option('config.data.sigma')}"
                )
            self.ledger = Ledger(good_psnr=psnr, best_psnr=psnr)
        self.report = Report(place.local, self.ledger, self._progress())
        self.step_seconds = math.inf
        self.writer, self.writing = ThreadPoolExecutor(1), list[Future[None]]()

    def close(self) -> None:
        self.writer.shutdown()
        self.report.close()
        self.checkpoints.close()

    def until_stopped(self, received: list[int]) -> Outcome:
        ledger, stop = self.ledger, 0
        if ledger.step:
            self.report.say(f"Resuming from step {ledger.step}.")
        else:
            self.report.log(ledger, validation_psnr=ledger.good_psnr)
        if not ledger.finished:
            pool = self.feed.pool(ledger.step)
            self.step = self.step.lower(self.state, pool, 0, 0, 0.0).compile()
        clock = time.monotonic()
        while not (ledger.finished or stop):
            self._burst()
            before, clock = clock, time.monotonic()
            agreed = largest_across_hosts(clock - before, self.step_seconds, received[-1])
            ledger.seconds += agreed[0]
            self.step_seconds, stop = agreed[1], int(agreed[2])
            self._review()
            self.report.advance(ledger.step, self._progress())
        self._save()
        self._wait()
        return Outcome(
            jax.device_get(self.good.model),
            ledger.step,
            ledger.good_psnr,
            0 if ledger.finished else stop,
            self._validation(self.good)[1],
            self.report.first_score(),
        )

    def _progress(self, steps_ahead: float = 0, step_seconds: float = 0) -> float:
        if self.config.minutes is None:
            return (self.ledger.step + steps_ahead) / self.config.steps
        return (self.ledger.seconds + steps_ahead * step_seconds) / (60 * self.config.minutes)

    def _burst(self) -> None:
        """Take a few steps without waiting for each, stopping where something is due."""
        config, ledger, start = self.config, self.ledger, time.monotonic()
        limits = [
            every - ledger.step % every for every in (config.log_every, config.checkpoint_every)
        ]
        if config.minutes is None:
            limits.append(config.steps - ledger.step)
        count = min(*limits, max(1, int(_BURST_SECONDS / self.step_seconds)))
        for ahead in range(count):
            number = ledger.step + ahead
            progress = self._progress(ahead + 0.5, min(self.step_seconds, _BURST_SECONDS))
            rate = (
                schedule(config.optimizer, number, progress) * RATE_AFTER_ROLLBACK**ledger.rollbacks
            )
            self.state = self.step(
                self.state, self.feed.pool(number), number, ledger.rollbacks, rate
            )
        self.state.error.block_until_ready()
        ledger.step += count
        self.step_seconds, self.rate = (time.monotonic() - start) / count, rate

    def _review(self) -> None:
        """Log, validate, and then save or roll back, where each is due."""
        config, ledger = self.config, self.ledger
        last = self._progress() >= 1
        validating = last or ledger.step % config.checkpoint_every == 0
        if not validating and ledger.step % config.log_every:
            return
        error = float(self.state.error) / (ledger.step - ledger.logged_step)
        if not math.isfinite(error):
            return self._roll_back("the loss is not finite")
        self.state = self.state._replace(error=replicate(np.float32(0), self.mesh))
        ledger.logged_step = ledger.step
        self.report.log(ledger, loss=error, train_psnr=_psnr(max(error, 0)), rate=self.rate)
        if not validating:
            return
        psnr, _, sample = self._validation(self.state)
        if not psnr > ledger.best_psnr - COLLAPSE_DB:
            return self._roll_back(f"validation fell from {ledger.best_psnr:.2f} to {psnr:.2f} dB")
        self.good = self._copy(self.state)
        ledger.good_step, ledger.good_seconds, ledger.good_psnr = ledger.step, ledger.seconds, psnr
        ledger.best_psnr, ledger.failures, ledger.finished = max(ledger.best_psnr, psnr), 0, last
        self.report.log(ledger, validation_psnr=psnr)
        self._wait()
        self.writing.append(
            self.writer.submit(
                self.report.show, ledger.step, jax.device_get(self.good.model), sample
            )
        )
        if not last:
            self._save()

    def _roll_back(self, reason: str) -> None:
        ledger = self.ledger
        if ledger.failures == MOST_FAILURES:
            raise GdlError(
                f"gave up after {MOST_FAILURES} rollbacks to step {ledger.good_step}: {reason}; "
                f"lower {option('config.optimizer.rate')}"
            )
        self.report.say(
            f"Step {ledger.step}: {reason}; back to step {ledger.good_step} at a lower rate."
        )
        self.report.log(ledger, rollback_to=ledger.good_step)
        self.state = self._copy(self.good)
        ledger.step = ledger.logged_step = ledger.good_step
        ledger.seconds = ledger.good_seconds
        ledger.rollbacks += 1
        ledger.failures += 1

    def _save(self) -> None:
        """In the background, so that an accelerator goes on. Hosts must save in step, and wait."""
        saving = replace(self.ledger), self._copy(self.state), self.good
        self.writing.append(self.writer.submit(self._write, *saving))
        if jax.process_count() > 1:
            self._wait()

    def _wait(self) -> None:
        while self.writing:
            self.writing.pop(0).result()

    def _write(self, ledger: Ledger, state: State, good: State) -> None:
        self.checkpoints.save(ledger, {"current": state, "good": good})
        if ledger.good_step:
            training = {
                "config": flatten(self.config),
                "steps": ledger.good_step,
                "finished": ledger.finished,
                "validation_psnr": ledger.good_psnr,
            }
            save(good.model, self.place.local / "model.npz", training, overwrite=True)
        self.report.flush(ledger.step, new_file=self.place.mirrored)
        self.place.publish()

    def _validation(self, state: State) -> tuple[float, float, np.ndarray]:
        """The PSNR of the result and of the input, and a picture of them."""
        (error, given), sample = jax.device_get(
            self.validate(state.model, self.feed.validation_pool)
        )
        return _psnr(float(error)), _psnr(float(given)), np.asarray(sample)

    def _starting_state(self, model: Model) -> State:
        moments = jax.jit(partial(initial_moments, self.config))(model)
        return self._copy(State(model, moments, jax.numpy.float32(0)))

    def _copy(self, state: State) -> State:
        """Fresh buffers, since the step overwrites those that it is given."""
        return replicate(jax.tree.map(np.array, state), self.mesh)
