import sys

from gdl_jax.cli import main

sys.exit(main())
