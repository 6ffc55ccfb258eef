"""Scores, plots and the inspection page."""
