"""Check what an overlay needs, before anything is changed or started."""

from __future__ import annotations

from pathlib import PurePosixPath

from runner.console import Failure, say
from runner.kubectl import Kubectl, KubectlError, Object
from runner.overlay import Overlay

OPERATORS = {
    "sparkoperator.k8s.io/v1beta2": "the Kubeflow Spark Operator",
    "ray.io/v1": "KubeRay",
}
SPARK_CONTROLLER = "app.kubernetes.io/name=spark-operator,app.kubernetes.io/component=controller"


def check_operators(kubectl: Kubectl, manifests: str) -> None:
    served = kubectl("api-versions").split()
    for version, operator in OPERATORS.items():
        if f"apiVersion: {version}" in manifests.splitlines() and version not in served:
            raise Failure(
                f"the cluster lacks {operator} ({version}); install it, or use a plain-* overlay"
            )


def check_needs(kubectl: Kubectl, overlay: Overlay) -> None:
    namespace = overlay.namespace
    _check_places(overlay)
    if _look_up(kubectl, "namespace", namespace) == []:
        raise Failure(f"there is no namespace {namespace}; create it first")
    if "SparkApplication" in overlay.fields("kind"):
        _check_watched(kubectl, namespace)
    for claim in sorted(set(overlay.fields("claimName"))):
        _check_claim(kubectl, claim, namespace)
    for secret in sorted({s["name"] for s in overlay.fields("secretRef") if not s.get("optional")}):
        if _look_up(kubectl, "secret", secret) == []:
            raise Failure(
                f"there is no secret {secret} in the namespace {namespace}; "
                "create it with the bucket's AWS_* variables"
            )


def _look_up(kubectl: Kubectl, *arguments: str) -> list[Object] | None:
    """None if the user may not look. What is missing then shows when a step does not start."""
    try:
        return kubectl.get(*arguments)
    except KubectlError as error:
        if not error.is_due_to("Forbidden"):
            raise
        return None


def _check_places(overlay: Overlay) -> None:
    """A bad MODEL would otherwise show only after all of prepare."""
    mounts = overlay.fields("mountPath")
    for name in ("CORPUS", "DATASET", "MODEL"):
        place = overlay.settings.get(name, "")
        if "://" not in place and not any(map(PurePosixPath(place).is_relative_to, mounts)):
            raise Failure(
                f"{name}={place} is neither a URI nor on a volume of this overlay; "
                "set it in k8s/settings/kustomization.yaml"
            )


def _check_claim(kubectl: Kubectl, name: str, namespace: str) -> None:
    claims = _look_up(kubectl, "persistentvolumeclaim", name)
    if claims == []:
        raise Failure(
            f"there is no claim {name} in the namespace {namespace}; create it as ReadWriteMany"
        )
    if claims and "ReadWriteMany" not in claims[0]["spec"]["accessModes"]:
        say(f"warning: the claim {name} is not ReadWriteMany, so all pods must fit on one node")


def _check_watched(kubectl: Kubectl, namespace: str) -> None:
    found = _look_up(kubectl, "deployments", "--all-namespaces", f"--selector={SPARK_CONTROLLER}")
    watched = []
    for controller in found or []:
        arguments = controller["spec"]["template"]["spec"]["containers"][0].get("args", [])
        flags = {key: value.strip('"') for key, _, value in (a.partition("=") for a in arguments)}
        names = [name.strip('"') for name in flags.get("--namespaces", "").split(",")]
        selector = flags.get("--namespace-selector")
        if namespace in names or ("" in names and not selector):
            return
        if selector:
            by_name = f"--field-selector=metadata.name={namespace}"
            if _look_up(kubectl, "namespaces", f"--selector={selector}", by_name) != []:
                return
            watched.append(f"namespaces with {selector}")
        watched += filter(None, names)
    if watched:
        raise Failure(
            f"the Spark operator watches {', '.join(watched)}, not {namespace}; "
            "add it to the chart's spark.jobNamespaces, or use a plain-* overlay"
        )
