"""A namespace of the trial's own: restricted admission, a claim, MinIO and a pod that sees both."""

from __future__ import annotations

import secrets
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from runner.console import Failure, say
from runner.kubectl import Kubectl, Object
from runner.obstacles import Obstacles, is_running

READER, MINIO = "wordgauss-reader", "wordgauss-minio"
START_SECONDS = 900


def _object(kind: str, name: str, **body: object) -> Object:
    metadata = {"name": name, "labels": {"app": name}}
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata, **body}


def _pod(name: str, image: str, volume: Object, **container: object) -> Object:
    container |= {
        "name": "main",
        "image": image,
        "envFrom": [{"secretRef": {"name": "wordgauss-bucket"}}],
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    user = {"runAsNonRoot": True, "runAsUser": 1000, "fsGroup": 1000}
    spec = {
        "automountServiceAccountToken": False,
        "terminationGracePeriodSeconds": 1,
        "securityContext": user | {"seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container],
        "volumes": [{"name": "data", **volume}],
    }
    return _object("Pod", name, spec=spec)


def _furniture(options: Namespace) -> list[Object]:
    key = secrets.token_hex(16)
    variables = {
        "AWS_ACCESS_KEY_ID": "trial",
        "AWS_SECRET_ACCESS_KEY": key,
        "AWS_ENDPOINT_URL": f"http://{MINIO}:9000",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "MINIO_ROOT_USER": "trial",
        "MINIO_ROOT_PASSWORD": key,
        "MINIO_UPDATE": "off",
    }
    claim = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "5Gi"}}}
    claim |= {"storageClassName": options.storage_class} if options.storage_class else {}
    volume = {"persistentVolumeClaim": {"claimName": "wordgauss-data"}}
    return [
        _object("Secret", "wordgauss-bucket", stringData=variables),
        _object("PersistentVolumeClaim", "wordgauss-data", spec=claim),
        _object("Service", MINIO, spec={"selector": {"app": MINIO}, "ports": [{"port": 9000}]}),
        _pod(READER, options.train_image, volume, command=["sleep", "infinity"]),
        _pod(
            MINIO,
            options.minio_image,
            {"emptyDir": {}},
            args=["server", "/data/objects", "--certs-dir=/data/certs"],
            readinessProbe={"httpGet": {"path": "/minio/health/ready", "port": 9000}},
        ),
    ]


class TrialNamespace:
    def __init__(self, name: str) -> None:
        self.name, self.kubectl = name, Kubectl([f"--namespace={name}"])

    def execute(self, *command: str, text: str = "") -> str:
        return self.kubectl("exec", "--stdin", READER, "--", *command, text=text)

    def files(self, action: str, place: str, text: str = "") -> str:
        program = Path(__file__).with_name("in_pod.py").read_text()
        return self.execute("python", "-c", program, action, place, text=text)

    def furnish(self, options: Namespace) -> None:
        obstacles, deadline = Obstacles(self.kubectl), time.monotonic() + START_SECONDS
        self.kubectl("wait", "--for=create", "serviceaccount/default")  # pods need it
        self.kubectl.send(_furniture(options), "create")
        while late := [pod for pod in self.kubectl.get("pods") if not is_running(pod)]:
            if time.monotonic() > deadline:
                raise Failure(obstacles.of_pod(late[0]))
            time.sleep(1)


@contextmanager
def trial_namespace(options: Namespace) -> Iterator[TrialNamespace]:
    space = TrialNamespace(f"wordgauss-trial-{secrets.token_hex(3)}")
    namespace = _object("Namespace", space.name)
    namespace["metadata"]["labels"]["pod-security.kubernetes.io/enforce"] = "restricted"
    space.kubectl.send([namespace], "create")
    say(f"namespace {space.name}")
    try:
        space.furnish(options)
        yield space
    finally:
        if not options.keep:
            space.kubectl.delete([namespace])
