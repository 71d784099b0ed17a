"""Products of a sparse matrix and a dense one, which take most of finishing's time.

SciPy's loop is built for the oldest CPU and any width, and waits for each row. This one is compiled
in a few milliseconds for this CPU and one width, and prefetches. It adds in SciPy's order.
"""

import ctypes
from collections.abc import Iterator
from functools import cache
from string import Template
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from scipy.sparse import csc_array, csr_array

from wordgauss.system.machine_code import ONE_AT_A_TIME, target_machine
from wordgauss.training.kernels.layout import CACHE_LINE

AHEAD = 8  # entries between a prefetch and its use; not tuned
WIDEST = 512  # beyond it, a row is a long enough run for SciPy, and slow to compile
_SIGNATURE = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 5, ctypes.c_int64, ctypes.c_int32)
# A *line* is a row of a CSR matrix or a column of a CSC one. In Python, the loop would be:
#
#     for n in range(lines):
#         for i in range(bounds[n], bounds[n + 1]):
#             owns[n] += data[i] * others[indices[i]]  # for CSR, which gathers
#             others[indices[i]] += data[i] * owns[n]  # for CSC, which scatters
#
# A dense row is cut into *pieces*. An instruction that names `$at` is written once for each.
_LOOP = Template("""
declare void @llvm.prefetch.p0(ptr, i32, i32, i32)
define void @product(ptr %bounds, ptr %indices, ptr %data, ptr %owns, ptr %others,
                     i64 %lines, i32 %last) {
start:
  br label %line
line:
  %n = phi i64 [0, %start], [%n1, %done]
  %n1 = add i64 %n, 1
  %first.at = getelementptr i32, ptr %bounds, i64 %n
  %end.at = getelementptr i32, ptr %bounds, i64 %n1
  %first = load i32, ptr %first.at
  %end = load i32, ptr %end.at
  %own.at$at = getelementptr [$width x float], ptr %owns, i64 %n, i32 $at
  %begun$at = $begin
  br label %test
test:
  %i = phi i32 [%first, %line], [%i1, %entry]
  %own$at = phi $vector [%begun$at, %line], [$carried, %entry]
  %more = icmp slt i32 %i, %end
  br i1 %more, label %entry, label %done
entry:
  %i1 = add i32 %i, 1
  %far = add i32 %i, $ahead
  %is.in = icmp ult i32 %far, %last
  %ahead = select i1 %is.in, i32 %far, i32 %last
  %next.at = getelementptr i32, ptr %indices, i32 %ahead
  %next = load i32, ptr %next.at
  $prefetches
  %index.at = getelementptr i32, ptr %indices, i32 %i
  %index = load i32, ptr %index.at
  %other.at$at = getelementptr [$width x $stored], ptr %others, i32 %index, i32 $at
  %stored$at = load <$length x $stored>, ptr %other.at$at, align 2
  %other$at = $convert <$length x $stored> %stored$at to $vector
  %value.at = getelementptr float, ptr %data, i32 %i
  %value = load float, ptr %value.at
  %one$at = insertelement $vector poison, float %value, i32 0
  %all$at = shufflevector $vector %one$at, $vector poison, <$length x i32> zeroinitializer
  $step
  br label %test
done:
  $finish
  %is.left = icmp slt i64 %n1, %lines
  br i1 %is.left, label %line, label %stop
stop:
  ret void
}""")
_GATHER = {
    "begin": "freeze $vector zeroinitializer",
    "carried": "%sum$at",
    "step": "%term$at = fmul $vector %all$at, %other$at\n%sum$at = fadd $vector %own$at, %term$at",
    "finish": "store $vector %own$at, ptr %own.at$at, align 4",
}
_SCATTER = {
    "begin": "load $vector, ptr %own.at$at, align 4",
    "carried": "%own$at",
    "step": "%term$at = fmul $vector %all$at, %own$at\n"
    "%sum$at = fadd $vector %other$at, %term$at\n"
    "store $vector %sum$at, ptr %other.at$at, align 4",
    "finish": "",
}
# How a gathered row is read, by the bytes of its numbers. Fewer are faster to fetch.
_READING = {
    4: {"stored": "float", "convert": "bitcast"},
    2: {"stored": "i16", "convert": "sitofp"},
}


def _pieces(width: int) -> Iterator[dict[str, Any]]:
    """Each is a power of two long. LLVM would carry any other length round a loop as scalars."""
    at = 0
    while at < width:
        length = 2 ** ((width - at).bit_length() - 1)
        yield {"at": at, "length": length, "vector": f"<{length} x float>"}
        at += length


def _assembly(width: int, scatters: bool, itemsize: int) -> str:
    # A row need not start on a cache line, so its last number is fetched too.
    fetched_columns = {*range(0, width, CACHE_LINE * 4 // itemsize), width - 1}
    prefetches = "\n".join(
        f"%p{k} = getelementptr [$width x $stored], ptr %others, i32 %next, i32 {k}\n"
        f"call void @llvm.prefetch.p0(ptr %p{k}, i32 0, i32 3, i32 1)"
        for k in fetched_columns
    )
    any_width = _LOOP.safe_substitute(_SCATTER if scatters else _GATHER, prefetches=prefetches)
    return "\n".join(
        Template(instruction).substitute(piece | _READING[itemsize], width=width, ahead=AHEAD)
        for instruction in any_width.splitlines()
        for piece in (_pieces(width) if "$at" in instruction else [{}])
    )


@cache
def _compiled(width: int, scatters: bool, itemsize: int) -> Any:
    """The loop as a C function, for dense rows of `width` numbers."""
    module = llvm.parse_assembly(_assembly(width, scatters, itemsize))
    engine = llvm.create_mcjit_compiler(module, target_machine())
    engine.finalize_object()
    loop: Any = _SIGNATURE(engine.get_function_address("product"))
    loop.engine = engine  # which owns the code
    return loop


def product(matrix: csr_array | csc_array, dense: np.ndarray) -> np.ndarray:
    """`matrix @ dense`, for float32 rows of up to WIDEST; or int16 ones, if `matrix` is CSR.

    SciPy takes all others.
    """
    width = dense.shape[1]
    scatters = matrix.format == "csc"
    is_small_matrix = matrix.indptr.dtype == matrix.indices.dtype == np.int32
    is_small_matrix &= matrix.data.dtype == np.float32
    is_small_dense = dense.dtype == np.float32 or (dense.dtype == np.int16 and not scatters)
    if not (is_small_matrix and is_small_dense and matrix.nnz and 0 < width <= WIDEST):
        return matrix @ dense
    assert matrix.shape[1] == len(dense)

    with ONE_AT_A_TIME:
        loop = _compiled(width, scatters, dense.itemsize)
    out = (np.zeros if scatters else np.empty)((matrix.shape[0], width), np.float32)
    owns, others = (dense, out) if scatters else (out, dense)
    given = (matrix.indptr, matrix.indices, matrix.data, owns, others)
    arrays = [np.ascontiguousarray(array) for array in given]
    loop(*(array.ctypes.data for array in arrays), len(matrix.indptr) - 1, matrix.nnz - 1)
    return out
