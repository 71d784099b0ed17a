"""The seconds of a job that hold Python's lock, and so do not shrink with more cores."""

import subprocess
import sys
from pathlib import Path

from harness import PREPARE, TRAIN, Bench, header

from speed.whole_job import compile_kernels


def held_seconds(bench: Bench) -> None:
    """The 50-dimension job in this process. Both figures are CPU time."""
    compile_kernels(bench, "--dim", 50)
    sampler = Path(__file__).with_name("lock_sampler.py")

    def measure(release: str) -> list[float]:
        job = ("run", bench.corpus, "--out", bench.fresh("run"), *PREPARE, *TRAIN)
        printed = subprocess.check_output([bench.python_of(release), "-P", sampler, *map(str, job)])
        print("measured", release, printed.decode().strip(), file=sys.stderr)
        return [float(figure) for figure in printed.split()[-2:]]

    header("", "holding the lock, s", "all, s")
    bench.compare(measure)
