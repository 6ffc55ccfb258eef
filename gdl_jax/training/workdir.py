"""A run's directory: one process and one config at a time."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
import jax
from etils import epath

from gdl_jax.atomic import atomic_path
from gdl_jax.errors import GdlError, option


@dataclass(frozen=True)
class Workdir:
    """Orbax writes under `root`. Other files go to `local`: the same, unless `root` is a URL."""

    root: epath.Path
    local: Path
    mirrored: bool

    def claim(self, settings: dict[str, Any], defaults: dict[str, Any]) -> None:
        """Record the run's settings, or refuse if results of other settings are here.

        An option that is newer than the record had its default there.
        """
        record = self.root / "config.json"
        checkpoints = self.root / "checkpoints"
        saved = checkpoints.exists() and any(path.name.isdigit() for path in checkpoints.iterdir())
        if saved and record.exists():
            before = defaults | json.loads(record.read_text())
            changes = [
                f"{name} was {json.dumps(before[name])}, is now {json.dumps(value)}"
                for name, value in settings.items()
                if before.get(name, value) != value
            ]
            if changes:
                raise GdlError(
                    f"{self.root} holds a run with a different config ({'; '.join(changes)}); "
                    f"use another {option('workdir')}"
                )
        elif saved or (self.root / "model.npz").exists():
            raise GdlError(
                f"{self.root} holds results that cannot be resumed; use another {option('workdir')}"
            )
        else:
            with atomic_path(self.local / "config.json", overwrite=True) as partial:
                partial.write_text(json.dumps(settings, indent=2) + "\n")
            self.publish()

    def publish(self) -> None:
        """Copy the local files to a remote root."""
        if self.mirrored:
            for file in self.local.rglob("*"):
                if file.is_file():
                    target = self.root / file.relative_to(self.local).as_posix()
                    target.parent.mkdir(parents=True, exist_ok=True)
                    target.write_bytes(file.read_bytes())


@contextmanager
def open_workdir(location: str) -> Iterator[Workdir]:
    """Lock a folder, or stage files for a URL. Hosts after the first write only checkpoints."""
    remote, first = "://" in location, jax.process_index() == 0
    root = epath.Path(location if remote else Path(location).expanduser().resolve())
    with ExitStack() as stack:
        if remote or not first:
            local = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            if first and (root / "log.jsonl").exists():
                (local / "log.jsonl").write_bytes((root / "log.jsonl").read_bytes())
        else:
            local = Path(root)
            local.mkdir(parents=True, exist_ok=True)
            try:
                # The system frees this lock when its holder dies, however it dies.
                stack.enter_context(filelock.FileLock(local / ".lock", timeout=0))
            except filelock.Timeout:
                raise GdlError(f"another process is training in {root}") from None
            for leftover in local.glob(".partial-*"):
                leftover.unlink()
        yield Workdir(root, local, mirrored=remote and first)
