import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import tifffile

from tests.inference.scenes import scene


def test_the_panel_previews_cancels_and_adds_a_layer(tmp_path):
    if not (find_spec("napari") and shutil.which("xvfb-run")):
        pytest.skip("needs the napari extra and xvfb-run")
    counts = np.random.default_rng(0).poisson([30 * scene(0)] * 4)
    tifffile.imwrite(tmp_path / "a.tif", np.uint16(70 * counts), photometric="minisblack")
    script = Path(__file__).with_name("drive.py")
    words = ["xvfb-run", "-a", sys.executable, script, tmp_path / "a.tif"]
    result = subprocess.run(words, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr[-3000:]
