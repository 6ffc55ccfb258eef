"""How to divide the network's work on a CPU. No choice here changes a result beyond rounding."""

from typing import NamedTuple

import jax

from gdl_jax.cores import cpu_cores
from gdl_jax.model.architecture import Architecture
from gdl_jax.model.schedule import winograd
from gdl_jax.model.schedule.filterbank import Method
from gdl_jax.model.shrinkage import shrinkage_of

_CODES_PER_CORE = 350_000  # which stay in cache with what a layer derives from them
_CODES_ON_ONE_CORE = 60_000  # at most, in its own cache. A tenth more is a fifth slower
_MOST_CORES = 16  # bounds the memory of what is taken at a time


class Plan(NamedTuple):
    pictures: int  # that go through the layers together
    bands: int  # in which a layer takes their rows
    rows: int  # of codes, rounded up to fill the bands
    banks: Method = "plain"
    paired_mixes: bool = False  # whether the shrinkage's products use half turns


def make_plan(
    architecture: Architecture, y: jax.Array, precision: str, one_core: bool = False
) -> Plan:
    """For pictures (C, N, H, W). An accelerator, or a program for any size, takes them whole."""
    (channels, count, height, width), stride = y.shape, architecture.stride
    rows, columns = height // stride, width // stride
    if jax.default_backend() != "cpu" or jax.export.is_symbolic_dim(y.size) or not count:
        return Plan(count, 1, rows)
    if one_core:
        return _one_core_plan(architecture, rows, columns)
    precise = precision != "bfloat16" and y.dtype.itemsize >= 4
    minimal = precise and winograd.pays(channels, architecture.size, stride, min(rows, columns))
    cached_rows = _CODES_PER_CORE * min(cpu_cores(), _MOST_CORES) / architecture.subbands / columns
    groups = max(1, round(count * min(1, rows / cached_rows)))
    bands, covered = _bands(rows, cached_rows, winograd.BLOCK if minimal else 1)
    return Plan(-(-count // groups), bands, covered, "winograd" if minimal else "plain")


def _one_core_plan(architecture: Architecture, rows: int, columns: int) -> Plan:
    """For a tile. Only here are half turns used, as they slow derivatives and small batches."""
    bands = -(-rows // max(1, _CODES_ON_ONE_CORE // (architecture.subbands * columns)))
    plan = Plan(1, bands, bands * -(-rows // bands))
    if not architecture.turned:
        return plan
    return plan._replace(banks="half_turns", paired_mixes=shrinkage_of(architecture).mixes_turn)


def _bands(rows: int, ideal_rows: float, multiple: int) -> tuple[int, int]:
    """The number of equal bands, each a `multiple` of rows high, and the rows that they cover."""
    units, ideal = -(-rows // multiple), ideal_rows / multiple
    heights = range(int(0.7 * ideal) + 1, int(1.3 * ideal) + 2) if units > 2 * ideal else [units]
    height = min(heights, key=lambda height: -units % height)  # with the fewest rows to spare
    bands = -(-units // height)
    return bands, bands * height * multiple
