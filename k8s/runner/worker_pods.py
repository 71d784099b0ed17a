"""Put several GPU workers in each pod: NCCL uses NVLink only between GPUs that one pod sees.

kustomize cannot multiply, so the manifests describe a pod of one worker.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from decimal import Decimal

from runner.console import Failure
from runner.kubectl import Object, label_of

GPU = "nvidia.com/gpu"
_WHERE = "set it in k8s/settings/kustomization.yaml"


def _worker_groups(objects: list[Object]) -> Iterator[Object]:
    """Both kinds have `replicas` and a pod's `template`."""
    for item in objects:
        if item["kind"] == "RayJob":
            yield from item["spec"]["rayClusterSpec"]["workerGroupSpecs"]
        elif label_of(item, "ray-node") == "worker":
            yield item["spec"]


def _times(quantity: object, factor: int) -> str:
    """A quantity is a number and a unit, as in 500m or 16Gi."""
    return re.sub(
        r"[\d.]+", lambda number: f"{Decimal(number[0]) * factor:f}", str(quantity), count=1
    )


def pack_workers(objects: list[Object], gpus_per_pod: str) -> None:
    """Fewer and larger pods, in which each worker keeps its CPUs and memory."""
    for group in _worker_groups(objects):
        pod = group["template"]["spec"]
        resources = pod["containers"][0].get("resources", {})
        if GPU not in resources.get("limits", {}) or gpus_per_pod == "1":
            continue
        if not re.fullmatch(r"[1-9][0-9]*", gpus_per_pod):
            raise Failure(f"GPUS_PER_POD={gpus_per_pod} is not a whole number above 0; {_WHERE}")
        workers, factor = group["replicas"], int(gpus_per_pod)
        if workers % factor:
            raise Failure(f"WORKERS={workers} is not a multiple of GPUS_PER_POD={factor}; {_WHERE}")
        group["replicas"] = workers // factor
        for amounts in (resources.get("requests", {}), resources["limits"]):
            amounts.update({name: _times(amount, factor) for name, amount in amounts.items()})
        for folder in (volume.get("emptyDir") or {} for volume in pod.get("volumes", [])):
            if folder.get("medium") == "Memory" and "sizeLimit" in folder:
                folder["sizeLimit"] = _times(folder["sizeLimit"], factor)
