"""Pick the kernel for a device and an objective."""

import os
from importlib.util import find_spec

from wordgauss.energies import definition_of
from wordgauss.errors import WordgaussError
from wordgauss.training.devices import device_name
from wordgauss.training.kernels import Kernel, Objective, packing, records_in_flight
from wordgauss.training.plan import Worker

SLOWER_THAN_CPU = "probably slower than the fused kernel on a CPU"
# An estimate, not a GPU's timing: at 5 µs a record, 32 default rows of 64 floats in flight only
# match the 6.5 million records a second measured on two cores. A CPU is slower on wider rows.
LEAST_FLOATS_IN_FLIGHT = 32 * 64
SHARED_NEGATIVES = (
    4  # records on a CPU; it spares memory traffic, and cost Wikipedia's score nothing
)
WORDS_PER_BATCH_RECORD = 8  # more make torch's batches smaller, safer and slower; a guess


def _is_fused(objective: Objective) -> bool:
    return bool(definition_of(objective.energy).fused) and objective.layout.covariance != "full"


def kernel_name(asked: str, objective: Objective, device_type: str) -> str:
    is_fused = _is_fused(objective)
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


def _cpu_kernel(objective: Objective, negatives: int, words: int, worker: Worker) -> Kernel:
    from wordgauss.training.kernels.cpu import NumbaKernel, machine_code

    layout = objective.layout
    sharing = SHARED_NEGATIVES if layout.is_wide or packing.is_large(layout, words) else 1
    # Merges add up small differences between replicas, which 16 bits would round away.
    may_pack = worker.peers == 1 and machine_code.converts_halves()
    is_packed = may_pack and packing.gains_by_packing(layout, words)
    return NumbaKernel(objective, negatives, worker.threads, is_packed, sharing)


def make_kernel(
    asked: str, objective: Objective, negatives: int, words: int, worker: Worker
) -> Kernel:
    """It warns where a GPU would be slower than the CPU's fused kernel."""
    name = kernel_name(asked, objective, worker.device.type)
    is_gpu = worker.device.type == "cuda"
    if name == "numba":
        return _cpu_kernel(objective, negatives, words, worker)
    import torch

    from wordgauss.training.kernels.reference import BATCH_RECORDS, TorchKernel
    from wordgauss.training.kernels.self_check import triton_fault

    if name == "triton":
        device = torch.device(str(worker.device))
        fault = triton_fault(objective, negatives, device)
        if fault is None:
            from wordgauss.training.kernels.gpu import TritonKernel

            in_flight = records_in_flight(words)
            if is_gpu and in_flight * objective.layout.width < LEAST_FLOATS_IN_FLIGHT:
                worker.say(
                    f"warning: with a vocabulary of {words:,}, a GPU trains only {in_flight} "
                    "record(s) at once, which is probably slower than the CPU; use --device cpu"
                )
            return TritonKernel(objective, negatives, words, device)
        slower = (
            f"{SLOWER_THAN_CPU}; until that is mended, use --device cpu" if is_gpu else "slower"
        )
        worker.say(
            f"warning: the fused kernel cannot be used on {device_name(worker.device)}: {fault}; "
            f"training there with torch, which is {slower}"
        )
    elif is_gpu and _is_fused(objective):
        worker.say(f"warning: --kernel torch on a GPU is {SLOWER_THAN_CPU}; use --kernel auto")
    # A batch's records do not see each other's updates, so it must be small beside the table.
    return TorchKernel(objective, min(max(words // WORDS_PER_BATCH_RECORD, 4), BATCH_RECORDS))
