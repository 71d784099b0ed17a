"""One run of k8s/run, and what it must have done."""

from __future__ import annotations

import json
import os
import subprocess
import time

from runner.console import Failure, say
from runner.kubectl import name_of

from live_trial.namespace import TrialNamespace

NEIGHBOURS = 10
LEAST_KIN = 2
KIN = {
    "three": "one two four five six seven eight nine ten eleven twelve",
    "january": "february march april may june july august september october november december",
    "north": "south east west northern southern eastern western northeast northwest southeast "
    "southwest",
}
ALSO_SHOWN = ("river", "music", "war")
# Once this step has begun and has written this file, it loses a pod of this role.
LOSSES = (
    ("prepare: job", "dataset/_work/tokenize.json", "executor"),
    ("train: job", "model/checkpoints/latest.json", "worker"),
    ("train: job", "model/_finishing/totals/000000.npz", "worker"),
)


def run(space: TrialNamespace, command: list[str], root: str, loses_pods: bool) -> None:
    output = ""
    with subprocess.Popen(
        [*command, f"--namespace={space.name}"],
        env={"POLL_SECONDS": "2", **os.environ},
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        assert process.stderr
        try:
            for line in process.stderr:
                output += line
                say(f"  {line.rstrip()}")
                for start, file, role in LOSSES if loses_pods else ():
                    if line.startswith(start) and _appears(space, f"{root}/{file}", process):
                        _delete_one(space, role)
        except BaseException:
            process.terminate()
            raise
    if process.returncode:
        raise Failure(f"k8s/run ended with status {process.returncode}")
    if loses_pods:
        _check_losses_were_felt(space, output)
    _check_pods_are_gone(space)


def _appears(space: TrialNamespace, file: str, process: subprocess.Popen[str]) -> bool:
    while process.poll() is None:
        if space.files("wait", file):
            return True
    return False


def _delete_one(space: TrialNamespace, role: str) -> None:
    pods = space.kubectl.get(
        "pods", f"--selector=wordgauss/role={role}", "--field-selector=status.phase=Running"
    )
    pods = [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]
    if not pods:
        raise Failure(f"the step ended before its {role} could be deleted; use a larger corpus")
    space.kubectl("delete", "pod", name_of(pods[0]), "--now", "--wait=false")
    say(f"deleted the pod {name_of(pods[0])}")


def _check_losses_were_felt(space: TrialNamespace, output: str) -> None:
    """A pod that is deleted after its work is done proves nothing."""
    if "Lost executor" not in space.kubectl("logs", "job/wordgauss-prepare"):
        raise Failure("Spark did not miss its executor; use a larger corpus")
    if "a worker was lost" not in output:
        raise Failure("training did not miss its worker; use a larger corpus")
    if "a node was lost; its share of finishing is done again elsewhere" not in output:
        raise Failure("finishing did not miss its worker; use a larger corpus")


def _check_pods_are_gone(space: TrialNamespace) -> None:
    deadline = time.monotonic() + 120
    while pods := space.kubectl.get("pods", "--selector=wordgauss/role in (executor,head,worker)"):
        if time.monotonic() > deadline:
            raise Failure(f"the pod {name_of(pods[0])} outlived the run")
        time.sleep(1)


def check_neighbours(space: TrialNamespace, model: str) -> None:
    program = (
        "import json, sys, wordgauss; model = wordgauss.load(sys.argv[1]); "
        f"print(json.dumps({{word: dict(model.most_similar(word, topn={NEIGHBOURS})) "
        "for word in sys.argv[2:] if word in model}))"
    )
    nearest = json.loads(space.execute("python", "-c", program, model, *KIN, *ALSO_SHOWN))
    for word, others in nearest.items():
        print(f"  {word:8} {', '.join(others)}", flush=True)
    for word, kin in KIN.items():
        if len(set(kin.split()) & set(nearest.get(word, []))) < LEAST_KIN:
            raise Failure(f"fewer than {LEAST_KIN} of the words nearest to {word} are of its kind")
