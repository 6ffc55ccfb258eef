"""The `gdl` command. Each subcommand is a module that imports JAX only when it runs."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from gdl_jax.cli.console import console
from gdl_jax.errors import GdlError, options_as_flags

_COMMANDS = {
    "denoise": "denoise",
    "train": "train",
    "evaluate": "evaluate",
    "inspect": "inspect",
    "import": "import_torch",
    "export": "export",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


@console()
def main(argv: Sequence[str] | None = None) -> int:
    parser = _Parser(prog="gdl", description="Denoise pictures with GDLNet, and train it.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module_name in _COMMANDS.items():
        module = import_module(f"{__name__}.{module_name}")
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    arguments, unknown = parser.parse_known_args(argv)
    if "overrides" in arguments:
        arguments.overrides = unknown
    elif unknown:
        parser.error(f"no such option as {unknown[0]}; see --help")
    try:
        with options_as_flags():
            return arguments.run(arguments) or 0
    except (GdlError, OSError) as error:
        print(f"gdl: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
