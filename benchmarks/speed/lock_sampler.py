"""Run a wordgauss command, and print its CPU seconds: those that held Python's lock, and all.

Linux sends SIGPROF to the running thread after each slice of CPU time. The handler is machine code,
since one in Python would itself wait for the lock. Unlike a profiler that goes by the clock, this
does not count the time in which other programs have the cores.
"""

import ctypes
import signal
import time

import llvmlite.binding as llvm

SLICE_SECONDS = 0.01
# counts[1] is of the slices that end with the lock held, and counts[0] of the others.
HANDLER = """
@counts = global [2 x i64] zeroinitializer
declare i32 @PyGILState_Check()
define void @handler(i32 %signal) {
  %holds = call i32 @PyGILState_Check()
  %count = getelementptr i64, ptr @counts, i32 %holds
  atomicrmw add ptr %count, i64 1 monotonic
  ret void
}
"""


def main() -> None:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(HANDLER), machine)
    engine.finalize_object()
    counts = (ctypes.c_int64 * 2).from_address(engine.get_global_value_address("counts"))
    handler = ctypes.c_void_p(engine.get_function_address("handler"))
    ctypes.CDLL(None).signal(signal.SIGPROF, handler)

    starting = time.process_time()  # all of which held the lock; a job imports llvmlite too
    signal.setitimer(signal.ITIMER_PROF, SLICE_SECONDS, SLICE_SECONDS)
    try:
        from wordgauss import cli

        cli.main()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    seconds = time.process_time()
    print(starting + (seconds - starting) * counts[1] / sum(counts), seconds)


if __name__ == "__main__":
    main()
