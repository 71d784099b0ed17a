"""A temporary folder for Spark or Ray. It and their processes go even if this process is killed.

Run as a program, this file is the janitor that sees to that.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

RAY, SPARK = ("ray::", "/ray/"), ("org.apache.spark", "pyspark.daemon")  # in their command lines


def _mark(folder: str) -> str:
    """A name of its own, because Spark's and Ray's blocks may overlap."""
    return f"WORDGAUSS_SCRATCH_{Path(folder).name}"


@contextmanager
def scratch_folder(programs: Sequence[str], parent: str | None = None) -> Iterator[Path]:
    """Processes that start inside the block inherit a mark, by which the janitor finds them."""
    from wordgauss.system.environment import variables

    folder = tempfile.mkdtemp(prefix="wg", dir=parent)
    command = [sys.executable, "-P", __file__, folder, *programs]
    quiet = subprocess.DEVNULL
    with (
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
        ),
        variables(
            {_mark(folder): folder, "SPT_NOENV": "1"}
        ),  # renaming a process would erase the mark
    ):
        yield Path(folder)


def _clean_up_after_owner(folder: str, programs: Sequence[str]) -> None:
    sys.stdin.read()  # returns when the owner leaves the block, or dies
    import psutil

    for process in psutil.process_iter(["environ", "cmdline"]):
        is_marked = _mark(folder) in (process.info["environ"] or {})
        # Ray's agents would stay a minute. Whatever else the caller started is not ours to end.
        is_ours = any(name in " ".join(process.info["cmdline"] or ()) for name in programs)
        if is_marked and is_ours:
            with suppress(psutil.Error):
                process.kill()
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _clean_up_after_owner(sys.argv[1], sys.argv[2:])
