"""A run's directory: one process and one config at a time."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import filelock
import jax
from etils import epath

from gdl_jax.atomic import atomic_path
from gdl_jax.errors import GdlError, option

_PATHS = ("data.train", "data.validation", "data.clean", "start_from", "teacher")


@dataclass(frozen=True)
class Workdir:
    """Orbax writes under `root`. Other files go to `local`: the same, unless `root` is a URL."""

    root: epath.Path
    local: Path
    mirrored: bool
    _published: dict[Path, tuple[int, int]] = field(default_factory=dict)

    @property
    def has_checkpoints(self) -> bool:
        checkpoints = self.root / "checkpoints"
        return checkpoints.exists() and any(path.name.isdigit() for path in checkpoints.iterdir())

    def recorded(self, defaults: dict[str, Any]) -> dict[str, Any] | None:
        """The settings of a run to resume. An option that is newer than them had its default."""
        record = self.root / "config.json"
        if not (self.has_checkpoints and record.exists()):
            return None
        try:
            return defaults | json.loads(record.read_text())
        except (ValueError, TypeError):
            raise GdlError(
                f"{record} is damaged, so the run cannot be checked against this config; "
                f"go on from its model with {option('config.start_from')} in another folder"
            ) from None

    def claim(self, settings: dict[str, Any], defaults: dict[str, Any]) -> None:
        """Record the run's settings, or refuse if results of other settings are here."""
        if before := self.recorded(defaults):
            changes = [
                f"{name} was {json.dumps(before[name])}, is now {json.dumps(value)}"
                for name, value in settings.items()
                if not _same(name, before.get(name, value), value)
            ]
            if changes:
                raise GdlError(
                    f"{self.root} holds a run with a different config ({'; '.join(changes)}); "
                    f"use another {option('workdir')}"
                )
        elif self.has_checkpoints or (self.root / "model.npz").exists():
            raise GdlError(
                f"{self.root} holds results that cannot be resumed; use another {option('workdir')}"
            )
        else:
            with atomic_path(self.local / "config.json", overwrite=True) as partial:
                partial.write_text(json.dumps(settings, indent=2) + "\n")
            self.publish()

    def publish(self) -> None:
        """Copy the local files that have changed to a remote root."""
        for file in filter(Path.is_file, self.local.rglob("*")) if self.mirrored else ():
            if self._published.get(file) != (
                stamp := (file.stat().st_mtime_ns, file.stat().st_size)
            ):
                target = self.root / file.relative_to(self.local).as_posix()
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(file.read_bytes())
                self._published[file] = stamp


def _same(name: str, before: Any, now: Any) -> bool:
    if name in _PATHS and before and now:
        return Path(before).expanduser().resolve() == Path(now).expanduser().resolve()
    return name == "log_every" or before == now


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
