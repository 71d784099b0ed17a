"""Pick the kernel for a device and an objective."""

import os
from importlib.util import find_spec

from wordgauss.energies import definition_of
from wordgauss.errors import WordgaussError
from wordgauss.training.devices import device_name
from wordgauss.training.kernels import Kernel, Objective
from wordgauss.training.plan import Worker


def kernel_name(asked: str, objective: Objective, device_type: str) -> str:
    is_fused = definition_of(objective.energy).fused and objective.layout.covariance != "full"
    native = "triton" if device_type == "cuda" else "numba"
    name = asked if asked != "auto" else native if is_fused else "torch"
    if name != "torch" and not is_fused:
        raise WordgaussError("full covariances and your own energies train with --kernel torch")
    is_interpreted = name == "triton" and os.environ.get("TRITON_INTERPRET") == "1"
    if name not in ("torch", native) and not is_interpreted:
        raise WordgaussError(f"--kernel {name} does not run on --device {device_type}")
    if asked == "triton" and find_spec("triton") is None:
        raise WordgaussError("the GPU kernels need Triton: pip install triton, or --kernel torch")
    return name


def make_kernel(
    asked: str, objective: Objective, negatives: int, words: int, worker: Worker
) -> Kernel:
    name = kernel_name(asked, objective, worker.device.type)
    if name == "numba":
        from wordgauss.training.kernels.cpu import NumbaKernel

        return NumbaKernel(objective, negatives, worker.threads)
    import torch

    from wordgauss.training.kernels.reference import BATCH_RECORDS, TorchKernel
    from wordgauss.training.kernels.self_check import triton_fault

    if name == "triton":
        device = torch.device(str(worker.device))
        fault = triton_fault(objective, negatives, device)
        if fault is None:
            from wordgauss.training.kernels.gpu import TritonKernel

            return TritonKernel(objective, negatives, words, device)
        worker.say(
            f"warning: the fused kernel cannot be used on {device_name(worker.device)}: {fault}; "
            "training there with torch, which is slower"
        )
    # A batch's records do not see each other's updates, so it must be small beside the table.
    return TorchKernel(objective, min(max(words // 8, 4), BATCH_RECORDS))
