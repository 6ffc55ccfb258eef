"""The same as `gdl train`."""

import sys

from gdl_jax.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
