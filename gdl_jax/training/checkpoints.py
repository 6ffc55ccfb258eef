"""All of a run's state, saved and restored through Orbax. No other module imports Orbax."""

import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import jax
import numpy as np
from etils import epath
from jax.experimental import multihost_utils
from orbax.checkpoint import v1 as ocp

from gdl_jax.errors import GdlError
from gdl_jax.model.leaves import from_named_leaves, named_leaves

FORMAT_VERSION = 1


@dataclass
class Ledger:
    """The part of a run's state that lives on the host."""

    step: int = 0
    seconds: float = 0.0  # spent training, without start-up
    logged_step: int = 0
    log_bytes: int = 0
    rollbacks: int = 0
    failures: int = 0  # rollbacks since the last good validation
    good_step: int = 0
    good_seconds: float = 0.0
    good_psnr: float = 0.0
    best_psnr: float = 0.0
    finished: bool = False


class Checkpoints:
    """The last two checkpoints in a directory. Each appears whole or not at all."""

    def __init__(self, directory: epath.Path) -> None:
        self._directory = directory
        self._orbax = self._opened()

    def _opened(self) -> ocp.training.Checkpointer:
        return ocp.training.Checkpointer(
            self._directory,
            preservation_policy=ocp.training.preservation_policies.LatestN(2),
            cleanup_tmp_directories=True,
        )

    def save(self, ledger: Ledger, arrays: Any) -> None:
        # After a rollback the newest checkpoint may be ahead; resuming replays the rollback.
        if self._orbax.latest is not None and ledger.step <= self._orbax.latest.step:
            return
        metadata = {
            "format_version": FORMAT_VERSION,
            "ledger": asdict(ledger),
            "checksum": _checksum(arrays),
        }
        try:
            self._orbax.save(
                ledger.step, named_leaves(arrays), force=True, custom_metadata=metadata
            )
        except (OSError, ValueError) as error:  # TensorStore reports a full disk as a ValueError
            raise GdlError(
                f"could not save step {ledger.step} in {self._directory} ({_cause(error)}); "
                "earlier checkpoints are whole"
            ) from error

    def restore(self, like: Any, say: Callable[[str], None]) -> tuple[Ledger, Any] | None:
        """The newest sound checkpoint, on the devices of `like`, or None if there is none."""
        while self._orbax.latest is not None:
            path = self._directory / str(step := self._orbax.latest.step)
            try:
                return self._load(step, like)
            except (OSError, ValueError, KeyError, TypeError) as error:
                if isinstance(error, GdlError) or len(self._orbax.checkpoints) == 1:
                    raise GdlError(f"cannot resume from {path} ({_cause(error)})") from error
                say(f"{path} is damaged ({_cause(error)}); going back to the one before.")
            self.close()
            multihost_utils.sync_global_devices("read")
            if jax.process_index() == 0:
                path.rename(self._directory.parent / f"damaged-{step}-{time.time_ns()}")
            multihost_utils.sync_global_devices("set aside")
            self._orbax = self._opened()
        return None

    def _load(self, step: int, like: Any) -> tuple[Ledger, Any]:
        shapes = jax.tree.map(
            lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=x.sharding), like
        )
        metadata: Any = self._orbax.metadata(step).custom_metadata
        if metadata["format_version"] > FORMAT_VERSION:
            raise GdlError("it is from a newer gdl-jax; upgrade")
        arrays = from_named_leaves(like, self._orbax.load(step, named_leaves(shapes)))
        if "checksum" in metadata and metadata["checksum"] != _checksum(arrays):
            raise ValueError("its arrays fail their checksum")
        return Ledger(**metadata["ledger"]), arrays

    def close(self) -> None:
        # Saves are synchronous, so an error here repeats one that `save` has raised.
        with suppress(OSError, ValueError):
            self._orbax.close()


def _checksum(arrays: Any) -> int:
    return zlib.crc32(b"".join(np.asarray(leaf).tobytes() for leaf in jax.tree.leaves(arrays)))


def _cause(error: Exception) -> str:
    text = str(error)
    return "no space left on device" if "No space left" in text else text.splitlines()[0][:200]
