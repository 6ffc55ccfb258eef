"""The same as `gdl evaluate`."""

import sys

from gdl_jax.cli import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
