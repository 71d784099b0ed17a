"""What the GPU kernel would take of a multiprocessor, by the compiler. It needs no GPU."""

import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from harness import Bench, header, row

from wordgauss import TrainSettings
from wordgauss.training.kernels import MAX_PROGRAMS, Objective
from wordgauss.training.models import resolve

REGISTERS, MOST_BLOCKS, MOST_WARPS = 2**16, 32, 64  # of a multiprocessor, on sm_80 and sm_90
MULTIPROCESSORS = {80: 108, 90: 132}  # of an A100 and an H100


class Occupancy(NamedTuple):
    registers: int  # of a thread
    spilled: int  # bytes
    records: int  # on one multiprocessor
    warps: int  # the same


def compiled(objective: Objective, negatives: int, architecture: int) -> Any:
    import triton
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    from wordgauss.training.kernels.gpu import constants_for, options_for
    from wordgauss.training.kernels.gpu.program import train_records

    constants, names = constants_for(objective, negatives), train_records.arg_names
    kinds = {"table": "*fp32", "scratch": "*fp32", "losses": "*fp64", "count": "i32"}
    kinds |= {"heads": "*i32", "negatives": "*i32"} | dict.fromkeys(constants, "constexpr")
    # As at a launch, where torch's own allocations are aligned.
    aligned = {
        (names.index(name),): [["tt.divisibility", 16]] for name in ("table", "scratch", "losses")
    }
    source = ASTSource(
        train_records, {name: kinds.get(name, "fp32") for name in names}, constants, aligned
    )
    return triton.compile(source, GPUTarget("cuda", architecture, 32), options_for(constants))


def occupancy(built: Any) -> Occupancy:
    from triton import knobs

    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "kernel.cubin")).write_bytes(built.asm["cubin"])
        told = subprocess.check_output([knobs.nvidia.cuobjdump.path, "-res-usage", file], text=True)
    registers, stack = (int(re.findall(rf"{name}:(\d+)", told)[0]) for name in ("REG", "STACK"))
    warps = built.metadata.num_warps
    records = min(
        REGISTERS // (32 * warps * -(-registers // 8) * 8), MOST_BLOCKS, MOST_WARPS // warps
    )
    return Occupancy(registers, stack, records, records * warps)


def report(bench: Bench) -> None:
    header("", "GPU", "registers", "spilled bytes", "resident warps", "records in flight")
    for model, dim in (
        ("word2gauss", 50),
        ("word2gauss", 100),
        ("word2gauss", 300),
        ("word2gm", 300),
    ):
        settings: Any = resolve(TrainSettings(model=model, dim=dim))  # type: ignore[arg-type]
        for architecture, count in MULTIPROCESSORS.items():
            registers, spilled, records, warps = occupancy(
                compiled(settings.objective, 5, architecture)
            )
            row(
                f"{model}, {dim}",
                f"sm_{architecture}",
                registers,
                spilled,
                warps,
                min(count * records, MAX_PROGRAMS),
            )
