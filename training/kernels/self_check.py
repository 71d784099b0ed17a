"""Try a fused kernel on a device, against the reference, before trusting it with a run.

A GPU's trial runs in a process of its own: a compiler can abort or hang, and after a bad memory
access CUDA refuses all further work from the process that made it.
"""

import json
import math
import os
import subprocess
import sys
from importlib.metadata import PackageNotFoundError, version

import numpy as np
import torch

from wordgauss.errors import WordgaussError
from wordgauss.formats.dataset import CONTEXTS
from wordgauss.system.c_compiler import compiler_fault
from wordgauss.training.kernels import WORDS_PER_PROGRAM, Kernel, Objective, Records, Start
from wordgauss.training.kernels.layout import Layout
from wordgauss.training.kernels.reference import TorchKernel
from wordgauss.training.kernels.table import new_table

LEAST_TRITON = (3, 6)  # up to 3.4, an atomic's result reached only one thread
SECONDS = 300  # ample for a compile, and the end of a hung one; a guess
TOLERANCE = 0.02  # of the largest change; rounding stays far below, and a fault far above
_FAULT = "fault: "


def _trial_table(objective: Objective, words: int) -> torch.Tensor:
    layout, variance = objective.layout, math.sqrt(objective.min_variance * objective.max_variance)
    start = Start(variance, math.sqrt(variance), 0.7, 1.0, 1.0, jitter=1 / (layout.dim + 4))
    table = new_table(layout, words, start, seed=0)
    table[..., layout.logit] = torch.linspace(-1, 1, layout.components)
    return table


def _trial_goal(objective: Objective) -> Objective:
    """Every hinge is active, so that rounding cannot switch one, and every parameter moves."""
    low, high = objective.min_variance / 4, objective.max_variance * 4
    return Objective(
        objective.layout, objective.energy, 1e4, 1 / objective.layout.dim, 1, low, high
    )


def _fused(name: str, goal: Objective, negatives: int, words: int, device: torch.device) -> Kernel:
    if name == "numba":
        from wordgauss.training.kernels.cpu import NumbaKernel

        return NumbaKernel(goal, negatives)
    from wordgauss.training.kernels.gpu import TritonKernel

    return TritonKernel(goal, negatives, words * WORDS_PER_PROGRAM, device)


def compare_with_reference(
    name: str, objective: Objective, negatives: int, device: torch.device
) -> None:
    goal, layout, heads = _trial_goal(objective), objective.layout, 1 + CONTEXTS
    count = 32 if device.type == "cuda" else 2  # the interpreter is slow
    kernel, words = _fused(name, goal, negatives, count, device), count * (heads + negatives)
    apart = np.arange(words, dtype=np.int32).reshape(count, -1)
    colliding = np.tile(apart[0], (count, 1))
    apart[0, heads - 1] = -1
    groups = {
        "means": slice(layout.dim),
        "variances": slice(layout.variance, layout.variance + layout.variance_count),
        "weights": slice(layout.logit, layout.logit + 1),
        "sums of squares": slice(layout.mean_squares, layout.fresh_squares + 1),
    }
    # Records that share rows land in any order, so with them only the sums can be compared.
    for ids, rate in ((apart, 0.05), (colliding, 0.0)):
        batch = [Records(ids[:, :heads].copy(), ids[:, heads:].copy())]
        before = _trial_table(goal, words)
        expected, found = before.double(), before.to(device, copy=True)
        wanted = float(TorchKernel(goal, 1)(expected, batch, rate))
        loss = float(kernel(found, batch, rate))
        if not math.isclose(loss, wanted, rel_tol=1e-4):
            raise WordgaussError(f"its loss is {loss:g}, and the reference's {wanted:g}")
        for group, columns in groups.items():
            start, right = before[..., columns], expected[..., columns]
            error = (found.cpu()[..., columns] - right).abs().max()
            if not error <= TOLERANCE * (right - start).abs().max() + 1e-6 * start.abs().max():
                raise WordgaussError(f"its {group} differ from the reference's by {error:.2g}")


def _fault_here(objective: Objective, negatives: int, device: torch.device) -> str | None:
    try:
        if device.type == "cuda":
            torch.cuda.set_device(device)
        compare_with_reference("triton", objective, negatives, device)
    except WordgaussError as error:
        return str(error)
    except Exception as error:  # a compiler or a driver may raise anything
        if device.type == "cuda" and (lack := compiler_fault()):
            return lack
        lines = str(error).strip().splitlines() or [""]
        return f"{type(error).__name__}: {' '.join(dict.fromkeys([lines[0], lines[-1]]))[:300]}"
    return None


def triton_fault(objective: Objective, negatives: int, device: torch.device) -> str | None:
    """Why the fused GPU kernel cannot train `objective` on `device`, if it cannot."""
    try:
        found = version("triton")
    except PackageNotFoundError:
        return "Triton is not installed; pip install triton"
    if tuple(map(int, found.split(".")[:2])) < LEAST_TRITON:
        return f"Triton {found} is older than {'.'.join(map(str, LEAST_TRITON))}; upgrade torch"
    question = json.dumps([vars(objective.layout), objective[1:], negatives, str(device)])
    try:
        trial = subprocess.run(
            [sys.executable, "-P", "-m", __name__, question],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"it did not compile and run within {SECONDS} s"
    if trial.returncode:
        last_words = "".join(trial.stderr.strip().splitlines()[-1:])
        return f"its trial crashed with status {trial.returncode}: {last_words[:300]}"
    fault = trial.stdout.partition(_FAULT)[2].strip()
    if "busy or unavailable" in fault:  # a GPU in exclusive mode takes no second process
        return _fault_here(objective, negatives, device)
    return fault or None


if __name__ == "__main__":
    shape, goal, dealt, where = json.loads(sys.argv[1])
    if reason := _fault_here(Objective(Layout(**shape), *goal), dealt, torch.device(where)):
        print(_FAULT + reason)
