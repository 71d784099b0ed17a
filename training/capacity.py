"""Refuse a model that cannot fit in memory, before any work."""

from wordgauss.errors import WordgaussError
from wordgauss.system.environment import memory_bytes
from wordgauss.training.devices import Device
from wordgauss.training.plan import Plan


def check_memory(plan: Plan, workers_here: int, device: "Device | None" = None) -> None:
    size = plan.model.worker_bytes(plan)
    trained = size * (workers_here + 1)  # one more copy to export
    needs = [("memory", trained, memory_bytes())]
    if device is not None and device.type == "cuda":
        import torch

        needs.append(
            ("GPU memory", size, torch.cuda.get_device_properties(str(device)).total_memory)
        )
    for kind, needed, available in needs:
        if needed > available:
            raise WordgaussError(
                f"this model needs {needed / 2**30:.1f} GiB of {kind} and there are "
                f"{available / 2**30:.1f}; lower --dim, --max-vocab or --workers"
            )
    if (needed := trained + plan.model.finishing_bytes(plan)) > memory_bytes():
        raise WordgaussError(
            f"the steps after training need {needed / 2**30:.1f} GiB of memory and there are "
            f"{memory_bytes() / 2**30:.1f}; lower --dim or --max-vocab, or skip them with "
            "--breadth learned --no-subwords"
        )
