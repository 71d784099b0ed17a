"""Refuse a model that cannot fit in memory, before any work."""

from wordgauss.errors import WordgaussError
from wordgauss.system.environment import memory_bytes
from wordgauss.training.devices import Device
from wordgauss.training.finishing.memory import finishing_bytes
from wordgauss.training.models import MODELS
from wordgauss.training.plan import Plan

_FOR_TABLE = "this model needs", "lower --dim, --max-vocab, --workers or --cache-mb"
_FOR_FINISHING = (
    "the steps after training need",
    "lower --dim, --max-vocab or --threads, or skip them with --breadth learned --no-subwords",
)


def _require(kind: str, needed: float, available: float, subject: str, remedy: str) -> None:
    if needed > available:
        raise WordgaussError(
            f"{subject} {needed / 2**30:.1f} GiB of {kind} and there are "
            f"{available / 2**30:.1f}; {remedy}"
        )


def check_training(plan: Plan, workers_here: int, device: Device, has_first: bool = True) -> None:
    """On one machine. The first worker of the run copies its table, to store it meanwhile."""
    needs = MODELS[plan.settings.model].memory(plan)
    on_device = needs.table * needs.replicas
    if device.type == "cuda":
        import torch

        _require("GPU memory", on_device, torch.cuda.mem_get_info(str(device))[0], *_FOR_TABLE)
        on_device = needs.table  # it passes through the host at the start
    needed = workers_here * (on_device + needs.samples) + has_first * needs.table
    _require("memory", needed, memory_bytes(), *_FOR_TABLE)


def check_finishing(plan: Plan, workers: int, threads: int, memory: float | None = None) -> None:
    """On the machine that does the lone steps: this one, or one with that much `memory`."""
    needed = finishing_bytes(plan, threads).on_machine(workers)
    _require("memory", needed, memory or memory_bytes(), *_FOR_FINISHING)
