"""Use the napari panel as a person would. It needs a display, and may save a screenshot."""

import sys
import time

import napari
import numpy as np
import tifffile
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

from gdl_jax import denoise
from gdl_jax.plugin.widget import PREVIEW


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, panel.found.text()
        QTest.qWait(20)


stack, viewer = tifffile.imread(sys.argv[1]), napari.Viewer()
viewer.window.resize(1200, 640)
layer = viewer.add_image(stack, name="series", scale=(2, 0.5, 0.5), axis_labels=("t", "y", "x"))
_, panel = viewer.window.add_plugin_dock_widget("gdl-jax", "Denoise")
wait_for(lambda: "planes share along T" in panel.found.text())
expected = denoise(stack, axes="TYX")

viewer.dims.set_current_step(0, 2)
viewer.camera.zoom *= 3
QTest.qWait(200)
panel.preview.setChecked(True)
wait_for(lambda: PREVIEW in viewer.layers and not panel.previewing)
shown = viewer.layers[PREVIEW]
corner = np.rint(layer.world_to_data(shown.data_to_world((0, 0, 0)))).astype(int)
under = tuple(slice(at, at + side) for at, side in zip(corner, shown.data.shape, strict=True))
assert corner[0] == 2 and shown.data.size < stack[0].size
assert np.abs(shown.data - 1.0 * expected[under]).mean() < 0.05 * (stack - 1.0 * expected).std()
if sys.argv[2:]:
    viewer.camera.zoom /= 2
    panel.previewing = True  # keep the small preview, so that both show
    QTest.qWait(300)
    viewer.screenshot(sys.argv[2], canvas_only=False, flash=False)
    panel.previewing = False
    viewer.camera.zoom *= 2
panel.strength.setValue(0)
wait_for(lambda: np.array_equal(shown.data, stack[under]))

panel.strength.setValue(1)
QTest.mouseClick(panel.start, Qt.MouseButton.LeftButton)
QTest.mouseClick(panel.stop, Qt.MouseButton.LeftButton)
wait_for(panel.start.isEnabled)
assert panel.found.text() == "Cancelled." and "series denoised" not in viewer.layers

QTest.mouseClick(panel.start, Qt.MouseButton.LeftButton)
wait_for(lambda: "series denoised" in viewer.layers and not panel.previewing)
result = viewer.layers["series denoised"]
np.testing.assert_array_equal(result.data, expected, strict=True)
assert list(result.scale) == [2, 0.5, 0.5] and result.contrast_limits == layer.contrast_limits
viewer.close()
