"""The installed command, from text to neighbours, with its own Spark and Ray."""

import json
import os
import signal
import subprocess
import sys
import uuid

import psutil
import pytest
from support import WORDGAUSS, run, topic_purity, wait_for

import wordgauss

pytestmark = pytest.mark.slow


def processes_marked(mark):
    found = psutil.process_iter(["environ", "status"])
    return [p for p in found if mark in (p.info["environ"] or {}) and p.info["status"] != "zombie"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_a_stopped_run_leaves_no_process_and_resumes_on_other_workers(corpus, tmp_path, stop):
    mark, home, out = f"MARK_{uuid.uuid4().hex}", tmp_path / "home", tmp_path / "out"
    home.mkdir()
    command = [
        *WORDGAUSS,
        "run",
        corpus,
        "--out",
        out,
        "--subsample",
        0,
        "--dim",
        13,
        "--epochs",
        60,
    ]
    workers = 2 if stop == signal.SIGINT else 1
    first = subprocess.Popen(
        list(
            map(
                str,
                [
                    *command,
                    "--workers",
                    workers,
                    "--checkpoint-seconds",
                    0,
                    "--device",
                    "cpu",
                    "--engine",
                    "ray",
                ],
            )
        ),
        env={**os.environ, mark: "1", "HOME": str(home), "SPT_NOENV": "1"},
        stderr=subprocess.PIPE,
        text=True,
    )
    try:
        wait_for(
            lambda: (out / "model" / "checkpoints" / "latest.json").exists() or first.poll(), 240
        )
        assert len(processes_marked(mark)) > 3
    finally:
        first.send_signal(stop)
    wait_for(lambda: first.poll() is not None and not processes_marked(mark), 45)
    printed = first.stderr.read()
    assert "Traceback" not in printed and "WARN" not in printed and "INFO" not in printed
    if stop == signal.SIGINT:
        assert first.returncode == 130 and printed.endswith("the same command resumes\n")
    assert not (out / "model" / "model.json").exists() and not list(home.iterdir())

    resumed = run(*command, "--engine", "local")
    assert "up to date" in resumed.stderr and "resuming" in resumed.stderr and not resumed.stdout
    assert topic_purity(wordgauss.load(out / "model")) > 0.95
    assert (
        json.loads(run(*WORDGAUSS, "neighbors", out / "model", "musicb", "--json").stdout)[0][
            "word"
        ][:5]
        == "music"
    )


def test_one_program_can_start_a_private_ray_twice():
    program = """
from wordgauss import Runtime
from wordgauss.system.progress import Reporter
from wordgauss.training.engines.ray.connection import ray_cluster

for number in (1, 2):
    with ray_cluster(Runtime(), Reporter()):
        import ray

        print("answer", ray.get(ray.remote(lambda n: 10 * n).remote(number)))
"""
    printed = run(sys.executable, "-c", program).stdout
    assert "answer 10" in printed and "answer 20" in printed
