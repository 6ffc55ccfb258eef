"""The napari plug-in. `napari.yaml` is its manifest."""
