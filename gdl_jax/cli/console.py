"""What a command needs of its process: streams that take any text, a clean stop, and a cache."""

import atexit
import codecs
import gc
import io
import os
import re
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import platformdirs

_DAMAGED_ENTRY = re.compile(r"Error reading persistent compilation cache entry for '(\w+)'")


def _spelled_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].replace("σ", "sigma").replace("×", "x")
    return text.encode("ascii", "backslashreplace").decode(), error.end


@contextmanager
def console() -> Iterator[None]:
    codecs.register_error("gdl", _spelled_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="gdl")
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            # Unwinding removes what was half written.
            before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            stack.callback(signal.signal, signal.SIGTERM, before)
        stack.enter_context(warnings.catch_warnings())
        stack.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(100_000)  # importing JAX makes many objects, and no garbage
        atexit.register(gc.freeze)  # nor need they be searched as the process ends
        _cache_compiled_code()
        yield


def _cache_compiled_code() -> None:
    """JAX reads these settings when it is imported."""
    default = platformdirs.user_cache_path("gdl-jax") / "compiled"
    cache = Path(os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(default)))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    show = warnings.showwarning

    def repair_or_show(message: Any, *rest: Any) -> None:
        """JAX compiles afresh after a damaged entry, but does not write over it."""
        if damaged := _DAMAGED_ENTRY.match(str(message)):
            for entry in cache.glob(f"{damaged[1]}-*"):
                entry.unlink(missing_ok=True)
        else:
            show(message, *rest)

    warnings.filterwarnings("always", _DAMAGED_ENTRY.pattern)
    warnings.showwarning = repair_or_show  # type: ignore[assignment]


def say(line: str) -> None:
    """Print above any progress bar. The work goes on if the reader has gone."""
    from tqdm import tqdm

    try:
        tqdm.write(line)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
