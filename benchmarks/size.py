"""Seconds and peak memory of blind `gdl denoise` on a 2.4 and a 24 megapixel file.

python -m benchmarks.size [--colour]
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import tifffile

from benchmarks.timing import measure
from gdl_jax.cli import main as gdl


def write_picture(path: Path, shape: tuple[int, ...]) -> float:
    ramp = np.linspace(5000, 50000, shape[1], dtype=np.float32)[:, None]
    noise = np.random.default_rng(0).standard_normal(shape, np.float32)
    tifffile.imwrite(path, (ramp + 1000 * noise).astype(np.uint16).squeeze())
    return 0


def denoise_file(path: Path) -> float:
    start = time.perf_counter()
    assert gdl(["denoise", str(path), "-o", str(path), "--overwrite"]) == 0
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--colour", action="store_true")
    channels = 3 if parser.parse_args().colour else 1
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "picture.tif")
        for height, width in ((1265, 1897), (4000, 6000)):
            # In a process of its own, or its memory would count towards the next one's peak.
            measure(partial(write_picture, path, (height, width, channels)))
            seconds, gigabytes = measure(partial(denoise_file, path))
            print(f"{width}×{height}: {seconds:.1f} s, {gigabytes:.2f} GB", flush=True)


if __name__ == "__main__":
    main()
