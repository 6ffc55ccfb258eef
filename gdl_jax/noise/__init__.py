"""Drawing noise, and estimating it from a picture."""
