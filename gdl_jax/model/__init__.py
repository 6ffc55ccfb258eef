"""The network as pure JAX functions, with no I/O."""
