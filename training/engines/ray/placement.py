"""Fit a run's workers to a cluster's nodes, or say why they can never fit."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from wordgauss.errors import WordgaussError
from wordgauss.settings import Runtime

MAX_DEFAULT_THREADS = 16  # more threads collide more often on a worker's rows; not tuned


class Placement(NamedTuple):
    workers: int
    threads: int
    use_gpu: bool
    avoided: tuple[str, ...] = ()  # the ids of nodes whose GPUs torch cannot use

    @property
    def bundle(self) -> dict[str, float]:
        return {"CPU": self.threads, **({"GPU": 1} if self.use_gpu else {})}

    @property
    def labels(self) -> dict[str, str]:
        return {"ray.io/node-id": f"!in({','.join(self.avoided)})"} if self.avoided else {}

    @property
    def needs_torch(self) -> bool:
        """Importing it costs seconds, in each of Ray Train's processes in turn."""
        return self.workers > 1 or self.use_gpu

    @property
    def backend(self) -> str:
        return (
            "nccl" if self.use_gpu and self.workers > 1 else "gloo"
        )  # Ray makes a group even of one


def place(runtime: Runtime, nodes: Sequence[Mapping[str, float]]) -> Placement:
    """`nodes` holds each node's resources. A GPU worker takes one GPU."""
    cpus, gpus = (sum(node.get(kind, 0) for node in nodes) for kind in ("CPU", "GPU"))
    use_gpu = runtime.device == "cuda" or (runtime.device == "auto" and gpus > 0)

    def room(threads: int) -> float:
        return sum(
            min(node.get("CPU", 0) // threads, node.get("GPU", 0) if use_gpu else cpus)
            for node in nodes
        )

    for threads in [runtime.threads] if runtime.threads else range(MAX_DEFAULT_THREADS, 0, -1):
        if room(threads) >= runtime.workers:
            return Placement(runtime.workers, threads, use_gpu)
    each = f"{runtime.threads or 1} CPU(s)" + (" and a GPU" if use_gpu else "")
    raise WordgaussError(
        f"{runtime.workers} worker(s) with {each} each do not fit Ray's {len(nodes)} node(s) of "
        f"{cpus:g} CPUs and {gpus:g} GPUs; ask for less, or give an autoscaler --wait-seconds"
    )
