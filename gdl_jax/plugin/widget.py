"""The panel: pick a layer, preview what is in view, and denoise all of it in the background."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Image
from napari.qt.threading import create_worker
from qtpy import QtWidgets as qt
from qtpy.QtCore import Qt, Signal
from superqt import QLabeledDoubleSlider

from gdl_jax.errors import Cancelled
from gdl_jax.images.axes import UNNAMED, Layout
from gdl_jax.inference.denoise import denoise
from gdl_jax.inference.pieces import SIDE, Index, Pieces
from gdl_jax.inference.planes import Planes
from gdl_jax.inference.settings import make_settings

PREVIEW = "denoised preview"
_PLACE = ("scale", "translate", "rotate", "shear", "affine", "axis_labels", "units")
_LOOK = ("rgb", "contrast_limits", "colormap", "gamma", "blending")


def _pixels(layer: Image) -> Any:
    return layer.data[0] if layer.multiscale else layer.data


def _axes_of(layer: Image) -> str:
    """napari shows the last two axes, and may know the names of the others."""
    names = [str(label).upper()[:1] for label in layer.axis_labels[:-2]]
    stack = "".join(a if a in set("TZC") and names.count(a) == 1 else UNNAMED for a in names)
    return stack + "YX" + "S" * layer.rgb


def _like(layer: Image) -> dict[str, Any]:
    return {name: getattr(layer, name) for name in _PLACE + _LOOK}


class DenoiseWidget(qt.QWidget):
    advanced = Signal(int)

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self.viewer, self.cancelled = napari_viewer, threading.Event()
        self.pieces: Pieces | None = None
        self.asked: object = None  # the latest survey
        self.previewing = self.preview_is_stale = False
        self.layers, self.axes, self.found = qt.QComboBox(), qt.QLineEdit(), qt.QLabel()
        self.axes.setToolTip("Y and X; T time, Z depth, Q any stack; C channels; S RGB")
        self.found.setWordWrap(True)
        self.found.setTextFormat(Qt.TextFormat.PlainText)
        self.strength = QLabeledDoubleSlider(Qt.Orientation.Horizontal)
        self.strength.setRange(0, 3)
        self.strength.setValue(1)
        self.independent = qt.QCheckBox("Each plane on its own")
        self.preview = qt.QCheckBox("Preview what is in view")
        self.start, self.stop = qt.QPushButton("Denoise the layer"), qt.QPushButton("Cancel")
        self.bar = qt.QProgressBar()
        self._lay_out()
        self._connect()
        self._set_running(False)
        self._list_layers()

    def _lay_out(self) -> None:
        form = qt.QFormLayout(self)
        for label, part in (
            ("Layer", self.layers),
            ("Axes", self.axes),
            ("Strength", self.strength),
        ):
            form.addRow(label, part)
        for part in (self.found, self.independent, self.preview, self.start, self.bar, self.stop):
            form.addRow(part)

    def _connect(self) -> None:
        self.viewer.layers.events.inserted.connect(self._list_layers)
        self.viewer.layers.events.removed.connect(self._list_layers)
        self.layers.currentIndexChanged.connect(self._choose)
        for changed in (self.axes.editingFinished, self.independent.toggled):
            changed.connect(self._survey)
        view = self.viewer.camera.events, self.viewer.dims.events.current_step
        for changed in (self.strength.valueChanged, self.preview.toggled, *view):
            changed.connect(self._update_preview)
        self.start.clicked.connect(self._run)
        self.stop.clicked.connect(self.cancelled.set)
        self.advanced.connect(self.bar.setValue)

    def _list_layers(self, *_: Any) -> None:
        images = [x for x in self.viewer.layers if isinstance(x, Image) and x.name != PREVIEW]
        for row in reversed(range(self.layers.count())):
            if self.layers.itemData(row) not in images:
                self.layers.removeItem(row)
        listed = [self.layers.itemData(row) for row in range(self.layers.count())]
        for layer in images:
            if layer not in listed:
                self.layers.addItem(layer.name, layer)

    def _choose(self, *_: Any) -> None:
        layer = self.layers.currentData()
        self.axes.setText("" if layer is None else _axes_of(layer))
        self._survey()

    def _in_background(
        self,
        work: Callable[[], Any],
        then: Callable[[Any], None],
        last: Callable[[], None] = lambda: None,
    ) -> None:
        connections = {"returned": then, "errored": self._failed, "finished": last}
        create_worker(lambda: work(), _connect=connections, _ignore_errors=True)

    def _failed(self, error: Exception) -> None:
        self.found.setText("Cancelled." if isinstance(error, Cancelled) else str(error))

    def _survey(self, *_: Any) -> None:
        self.pieces, self.asked, layer = None, (asked := object()), self.layers.currentData()
        self._remove_preview()
        self.found.setText("" if layer is None else "Measuring the noise…")
        if layer is None:
            return
        pixels, axes, independent = _pixels(layer), self.axes.text(), self.independent.isChecked()

        def measure() -> Pieces:
            planes = Planes(pixels, Layout.of(tuple(pixels.shape), axes))
            return Pieces.of(planes, make_settings(independent=independent), pixels.dtype)

        def show(pieces: Pieces) -> None:
            if asked is self.asked:
                self.pieces = pieces
                self.found.setText("\n".join(pieces.notes()))
                self._update_preview()

        self._in_background(measure, show)

    def _in_view(self, layer: Image, layout: Layout) -> Index:
        """The present plane's visible pixels, up to the size of a piece."""
        point = np.rint(layer.world_to_data(self.viewer.dims.point)).astype(int)
        corners = layer.corner_pixels * (
            layer.downsample_factors[layer.data_level] if layer.multiscale else 1
        )
        spans = []
        for axis, (letter, length) in enumerate(zip(layout.axes, layout.shape, strict=True)):
            if letter == "S":
                low, high = 0, length - 1
            elif letter not in "YX":
                low = high = np.clip(point[axis], 0, length - 1)
            else:
                low, high = corners[:, axis].clip(0, length - 1)
                spare = max(0, high + 1 - low - SIDE) // 2
                low, high = low + spare, high - spare
            spans.append(slice(int(low), int(high) + 1))
        return tuple(spans)

    def _update_preview(self, *_: Any) -> None:
        if not self.preview.isChecked() or self.pieces is None:
            return self._remove_preview()
        if self.previewing:  # one at a time, and then the latest
            self.preview_is_stale = True
            return
        layer, asked = self.layers.currentData(), self.asked
        settings = self.pieces.settings._replace(strength=self.strength.value())
        pieces = replace(self.pieces, settings=settings)
        piece, pixels = self._in_view(layer, pieces.layout), _pixels(layer)

        def show(result: np.ndarray) -> None:
            if asked is not self.asked or not self.preview.isChecked():
                return
            if PREVIEW not in self.viewer.layers:
                self.viewer.add_image(result, name=PREVIEW, **_like(layer))
            shown = self.viewer.layers[PREVIEW]
            corner = [span.start for span in piece[: layer.ndim]]
            shown.data = result
            shown.translate += np.subtract(
                layer.data_to_world(corner), shown.data_to_world([0] * layer.ndim)
            )

        def again() -> None:
            self.previewing = False
            if self.preview_is_stale:
                self._update_preview()

        self.previewing, self.preview_is_stale = True, False
        self._in_background(
            lambda: pieces.denoise(np.asarray(pixels[pieces.needs(piece)]), piece), show, again
        )

    def _remove_preview(self) -> None:
        if PREVIEW in self.viewer.layers:
            self.viewer.layers.remove(PREVIEW)

    def _run(self, *_: Any) -> None:
        if (layer := self.layers.currentData()) is None:
            return
        pixels = _pixels(layer)
        options: dict[str, Any] = {
            "axes": self.axes.text(),
            "strength": self.strength.value(),
            "independent": self.independent.isChecked(),
            "progress": lambda done: self.advanced.emit(round(100 * done)),
            "cancelled": self.cancelled.is_set,
        }

        def add(result: np.ndarray) -> None:
            self.preview.setChecked(False)
            self.viewer.add_image(result, name=f"{layer.name} denoised", **_like(layer))

        self.cancelled.clear()
        self._set_running(True)
        self._in_background(
            lambda: denoise(np.asarray(pixels), **options), add, partial(self._set_running, False)
        )

    def _set_running(self, running: bool) -> None:
        self.start.setEnabled(not running)
        self.stop.setEnabled(running)
        self.bar.setValue(0)
