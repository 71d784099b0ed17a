"""Refuse a model that cannot fit in memory, before any work."""

from wordgauss.errors import WordgaussError
from wordgauss.system.environment import memory_bytes
from wordgauss.training.devices import Device
from wordgauss.training.plan import Plan

_FOR_TABLE = "this model needs", "lower --dim, --max-vocab or --workers"
_FOR_FINISHING = (
    "the steps after training need",
    "lower --dim or --max-vocab, or skip them with --breadth learned --no-subwords",
)


def _require(kind: str, needed: int, available: int, subject: str, remedy: str) -> None:
    if needed > available:
        raise WordgaussError(
            f"{subject} {needed / 2**30:.1f} GiB of {kind} and there are "
            f"{available / 2**30:.1f}; {remedy}"
        )


def check_memory(plan: Plan, workers_here: int, device: "Device | None" = None) -> None:
    size, memory = plan.model.worker_bytes(plan), memory_bytes()
    trained = size * (workers_here + 1)  # one more copy to export
    _require("memory", trained, memory, *_FOR_TABLE)
    if device is not None and device.type == "cuda":
        import torch

        on_gpu = torch.cuda.get_device_properties(str(device)).total_memory
        _require("GPU memory", size, on_gpu, *_FOR_TABLE)
    _require("memory", trained + plan.model.finishing_bytes(plan), memory, *_FOR_FINISHING)
