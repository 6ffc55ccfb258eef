"""Imports run one way, as docs/code.md says."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]


def imports():
    """The package's modules that each one imports, anywhere in it."""
    files = {
        ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): file
        for file in (ROOT / "gdl_jax").rglob("*.py")
    }

    def named(node):
        for alias in node.names:
            yield name if (name := f"{node.module}.{alias.name}") in files else node.module

    return {
        module: {
            name
            for node in ast.walk(ast.parse(file.read_text()))
            if isinstance(node, ast.ImportFrom)
            for name in named(node)
            if name in files and name != "gdl_jax"
        }
        for module, file in files.items()
    }


def test_there_is_no_cycle():
    graph = imports()
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph) > 50


def test_each_folder_imports_only_those_above_it_in_the_map():
    order = re.findall(r"(?m)^\| `(\w+)/`", (ROOT / "docs/code.md").read_text().split("##")[0])
    assert set(order) == {file.parent.name for file in ROOT.glob("gdl_jax/*/__init__.py")}
    for module, names in imports().items():
        if (folder := [*module.split("."), ""][1]) in order:
            below = order[order.index(folder) + 1 :]
            assert not [name for name in names if name.split(".")[1] in below], module
