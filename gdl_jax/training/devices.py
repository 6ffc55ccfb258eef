"""One data-parallel mesh over CPU cores, accelerators or hosts."""

import os
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from gdl_jax.cores import cpu_cores

AXIS = "crops"


def use_cores_as_devices(batch: int) -> None:
    """Make a CPU device of each core that a batch can keep busy. Call before JAX computes.

    Whole crops on separate cores beat every core sharing each small product. A count set through
    $JAX_NUM_CPU_DEVICES or $XLA_FLAGS stands, and accelerators are unaffected.
    """
    if "JAX_NUM_CPU_DEVICES" in os.environ or "device_count" in os.environ.get("XLA_FLAGS", ""):
        return
    share = -(-batch // cpu_cores())
    jax.config.update("jax_num_cpu_devices", -(-batch // share))


def join_cluster(coordinator: str | None, processes: int | None, rank: int | None) -> None:
    """Join the other hosts at a given address, or with none let JAX detect Slurm or a TPU pod."""
    # The loop handles SIGTERM itself, and saves at a step that all hosts agree on.
    jax.config.update("jax_enable_preemption_service", False)
    if coordinator is None:
        jax.distributed.initialize()
        return
    jax.distributed.initialize(coordinator, processes, rank, cluster_detection_method="deactivate")


def make_mesh() -> Mesh:
    return Mesh(np.array(jax.devices()), (AXIS,))


def replicate(tree: Any, mesh: Mesh) -> Any:
    """Put host arrays, which every host holds alike, on every device."""

    def everywhere(leaf: Any) -> jax.Array:
        leaf = np.asarray(leaf)
        sharding = NamedSharding(mesh, PartitionSpec())
        return jax.make_array_from_callback(leaf.shape, sharding, lambda _: leaf)

    return jax.tree.map(everywhere, tree)


def largest_across_hosts(*values: float) -> list[float]:
    """So that all hosts act alike on things that each sees differently: clocks and signals."""
    if jax.process_count() == 1:
        return list(values)
    return multihost_utils.process_allgather(np.array(values, np.float32)).max(0).tolist()
