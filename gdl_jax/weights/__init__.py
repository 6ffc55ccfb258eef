"""The portable model file, the bundled models and the PyTorch import."""
