"""Kill a worker or the driver at a random moment, and compare the result with an unbroken run."""

import random
import re
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
from harness import PREPARE, WORDGAUSS, Bench, command, header, row

import wordgauss

RUNS = 20
_CORPUS_BYTES = 10**7


def _start(dataset: Path, out: Path) -> tuple[subprocess.Popen, list[int]]:
    """The driver, once its workers have started, and their process ids."""
    options = "--workers", "2", "--threads", "1", "--checkpoint-seconds", "0.2", "--device", "cpu"
    options += "--epochs", "30"  # long enough for most kills to fall between checkpoints
    (out / "train.log").write_text("")
    driver = subprocess.Popen(
        [*WORDGAUSS, "train", dataset, "--out", out, *options], stderr=subprocess.DEVNULL
    )
    workers: list[str] = []
    while len(workers) < 2 and driver.poll() is None:
        time.sleep(0.05)
        workers = re.findall(r"'pid': (\d+)", (out / "train.log").read_text())
    return driver, list(map(int, workers))


def random_kills(bench: Bench) -> None:
    small = bench.fresh("kills")
    (small / "corpus.txt").write_bytes(bench.text[:_CORPUS_BYTES])
    command("prepare", small / "corpus.txt", "--out", small / "dataset", *PREPARE)
    out = bench.fresh("unbroken")
    driver, _ = _start(small / "dataset", out)
    started = time.time()
    driver.wait()
    unbroken = wordgauss.load(out)
    ended = (out / "model.json").stat().st_mtime - started
    earliest = max(
        ended - 1.5 * unbroken.record["train_seconds"], 0
    )  # most of the rest is compiling

    header("killed", "after, s", "checkpoint then", "commands", "same bits")
    moments = random.Random(0)
    for run in range(RUNS):
        out, victim = bench.fresh("broken"), "driver" if run % 2 else "worker"
        driver, workers = _start(small / "dataset", out)
        time.sleep(moment := moments.uniform(earliest, ended))
        with suppress(psutil.NoSuchProcess):
            psutil.Process(driver.pid if run % 2 else moments.choice(workers)).kill()
        had_checkpoint, commands = (out / "checkpoints" / "latest.json").exists(), 1
        has_failed = driver.wait() != 0
        psutil.wait_procs([psutil.Process(pid) for pid in workers if psutil.pid_exists(pid)], 60)
        if (
            has_failed and not (out / "model.json").exists()
        ):  # what looks whole is compared as it is
            commands += _start(small / "dataset", out)[0].wait() == 0
        row(
            victim,
            moment,
            had_checkpoint,
            commands,
            wordgauss.load(out).to_arrow().equals(unbroken.to_arrow()),
        )
