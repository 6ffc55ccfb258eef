"""Configs, the training step and the loop that survives being killed."""
