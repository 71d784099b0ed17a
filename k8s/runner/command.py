"""The command line of k8s/run."""

from __future__ import annotations

import math
import os
import signal
import sys
from pathlib import Path

from runner.console import Failure, say
from runner.kubectl import Kubectl
from runner.needs import check_needs, check_operators
from runner.overlay import Overlay
from runner.ray_cluster import new_token, train_on
from runner.steps import Patience, Step, clear
from runner.worker_pods import pack_workers

OVERLAYS = Path(__file__).resolve().parent.parent / "overlays"


def _seconds(variable: str, default: str) -> float:
    text = os.environ.get(variable) or default
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise Failure(f"{variable} must be a number of seconds above 0, not {text!r}")


def run(folder: Path, kubectl: Kubectl) -> None:
    patience = Patience(_seconds("POLL_SECONDS", "5"), _seconds("START_SECONDS", "900"))
    manifests = kubectl("kustomize", str(folder))
    check_operators(kubectl, manifests)
    overlay = Overlay(kubectl, manifests)
    pack_workers(overlay.objects, overlay.settings.get("GPUS_PER_POD", "1"))
    check_needs(kubectl, overlay)

    prepare, ray, train = (
        Step(name, overlay.of_step(name), kubectl, patience) for name in ("prepare", "ray", "train")
    )
    if ray.objects:
        ray.objects.insert(0, new_token())
    objects = prepare.objects + ray.objects + train.objects
    clear(kubectl, objects, patience)
    kubectl.send(overlay.of_step(None), "apply")
    kubectl.send(objects, "create", "--dry-run=server")  # a refusal of train comes now, not later

    prepare.start()
    prepare.watch()
    if ray.objects:
        train_on(ray, train, kubectl)
    else:
        train.start()
        train.watch()


def main() -> None:
    names = sorted(folder.name for folder in OVERLAYS.iterdir() if folder.is_dir())
    if len(sys.argv) < 2 or sys.argv[1] not in names:
        say(f"usage: k8s/run {'|'.join(names)} [--namespace NAME]")
        sys.exit(2)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, signal.default_int_handler)
    try:
        run(OVERLAYS / sys.argv[1], Kubectl(sys.argv[2:]))
    except Failure as failure:
        sys.exit(f"k8s/run: {failure}")
    except KeyboardInterrupt:
        say("k8s/run: interrupted; a job that has started goes on, and the same command resumes")
        sys.exit(130)
