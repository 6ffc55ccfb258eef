"""The shipped configs, installed as gdl_jax.configs so that `gdl train` finds them by name."""
