"""What a run shows: a progress bar, JSON lines, TensorBoard and a sample picture."""

import json
import os
import sys
import threading
import time
from pathlib import Path

import jax
import numpy as np
from tensorboardX import summary
from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event, SessionLog
from tqdm import tqdm

from gdl_jax.analysis.mosaic import dictionary_mosaic
from gdl_jax.images import write_png
from gdl_jax.model.parameters import Model
from gdl_jax.training.checkpoints import Ledger


class Report:
    """Drops whatever was logged after the ledger's step, since a resumed run will repeat it."""

    def __init__(self, folder: Path, ledger: Ledger, progress: float) -> None:
        self._folder = folder
        self._log = folder / "log.jsonl"
        self._log.touch()
        os.truncate(self._log, min(ledger.log_bytes, self._log.stat().st_size))
        # SummaryWriter's thread would hide a full disk, and then hang.
        (folder / "tensorboard").mkdir(exist_ok=True)
        self._lock, self._board = threading.Lock(), self._events_from(ledger.step)
        self._event(ledger.step + 1, session_log=SessionLog(status=SessionLog.START))
        self._scores: dict[str, float] = {}
        self._bar = tqdm(
            total=1.0,
            initial=progress,
            bar_format="{percentage:3.0f}%|{bar}| {desc}, {remaining} left",
            desc=f"step {ledger.step}",
            mininterval=0.5 if sys.stderr.isatty() else 30,
            miniters=0,
            smoothing=0.05,
            disable=jax.process_index() > 0,
        )

    def advance(self, step: int, progress: float) -> None:
        scores = (f"{name[:-5]} {value:.2f} dB" for name, value in self._scores.items())
        self._bar.set_description_str(", ".join([f"step {step}", *scores]), refresh=False)
        self._bar.update(min(progress, 1.0) - self._bar.n)

    def log(self, ledger: Ledger, **values: float) -> None:
        line = {"step": ledger.step, "seconds": round(ledger.seconds, 3), **values}
        with self._log.open("a") as file:
            file.write(json.dumps(line) + "\n")
            ledger.log_bytes = file.tell()
        self._scores |= {name: value for name, value in values.items() if name.endswith("_psnr")}
        for name, value in values.items():
            self._event(ledger.step, summary=summary.scalar(name, value))

    def show(self, step: int, model: Model, sample: np.ndarray) -> None:
        write_png(self._folder / "sample.png", sample)
        for name, picture in (("sample", sample), ("dictionary", dictionary_mosaic(model))):
            self._event(step, summary=summary.image(name, picture.clip(0, 1), dataformats="HWC"))

    def _event(self, step: int, **content: object) -> None:
        with self._lock:
            self._board.write_event(Event(wall_time=time.time(), step=step, **content))

    def _events_from(self, step: int) -> EventsWriter:
        return EventsWriter(
            str(self._folder / "tensorboard" / "events"), f".{os.getpid()}.{step:09}"
        )

    def flush(self, step: int, *, new_file: bool) -> None:
        """A new file spares a remote copy the events that it already has."""
        with self._lock:
            self._board.flush()
            if new_file:
                self._board.close()
                self._board = self._events_from(step)

    def first_score(self) -> float:
        with self._log.open() as lines:
            return float(json.loads(next(lines, "{}")).get("validation_psnr", "nan"))

    def say(self, message: str) -> None:
        if not self._bar.disable:
            self._bar.write(message, sys.stderr)

    def close(self) -> None:
        self._bar.close()
        self._board.close()
