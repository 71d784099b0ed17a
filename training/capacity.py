"""Refuse a model that cannot fit in memory, before any work."""

import math

import torch

from wordgauss.errors import WordgaussError
from wordgauss.system.environment import memory_bytes
from wordgauss.training.models.gaussian.defaults import objective_of
from wordgauss.training.plan import Plan

_LSA_BYTES_PER_PAIR = 16


def model_bytes(plan: Plan) -> int:
    """One worker's parameters and optimiser state."""
    settings = plan.settings
    if settings.model == "lsa":
        return _LSA_BYTES_PER_PAIR * plan.dataset.counts["pairs"] + 16 * plan.words * settings.dim
    if settings.model == "nnlm":
        hidden = settings.order * settings.dim * settings.hidden
        logits = settings.batch_size * plan.words * (settings.softmax == "full")
        return 12 * (plan.words * (settings.dim + settings.hidden) + hidden + logits)
    replicas = 1 if plan.runtime.workers == 1 else 2  # merging needs the last agreed table
    return 4 * replicas * math.prod(objective_of(settings).layout.shape(plan.words))


def check_memory(plan: Plan, workers_here: int, device: torch.device | None = None) -> None:
    size = model_bytes(plan)
    needs = [("memory", size * (workers_here + 1), memory_bytes())]  # one more copy to export
    if device is not None and device.type == "cuda":
        needs.append(("GPU memory", size, torch.cuda.get_device_properties(device).total_memory))
    for kind, needed, available in needs:
        if needed > available:
            raise WordgaussError(
                f"this model needs {needed / 2**30:.1f} GiB of {kind} and there are "
                f"{available / 2**30:.1f}; lower --dim, --max-vocab or --workers"
            )
