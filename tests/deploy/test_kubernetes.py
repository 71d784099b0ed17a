"""The manifests, against a real API server and by running their own command lines."""

import gzip
import json
import os
import shutil
import sys

import pytest
import yaml
from support import ROOT, free_port, program, run, shared, topic_purity, wait_for

import wordgauss
from wordgauss.pipeline.java import java_variables

OVERLAYS = sorted(path.name for path in (ROOT / "k8s" / "overlays").iterdir())


def built(overlay):
    text = run(program("kustomize"), "build", ROOT / "k8s" / "overlays" / overlay).stdout
    return {(item["kind"], item["metadata"]["name"]): item for item in yaml.safe_load_all(text)}


@pytest.fixture(scope="module")
def kubectl(start, tmp_path_factory):
    definitions, folder = shared("k8s-crds"), tmp_path_factory.mktemp("kubernetes")
    store, peer, port = (
        f"http://127.0.0.1:{free_port()}",
        f"http://127.0.0.1:{free_port()}",
        free_port(),
    )
    start(
        *(
            program("etcd"),
            "--data-dir",
            folder / "etcd",
            "--unsafe-no-fsync",
            "--listen-peer-urls",
            peer,
        ),
        *("--listen-client-urls", store, "--advertise-client-urls", store),
    )
    run(program("openssl"), "genrsa", "-out", folder / "key", 2048)
    (folder / "tokens").write_text("token,admin,admin,system:masters\n")
    start(
        *(
            program("kube-apiserver"),
            "--etcd-servers",
            store,
            "--cert-dir",
            folder,
            "--secure-port",
            port,
        ),
        *(
            "--bind-address",
            "127.0.0.1",
            "--advertise-address",
            "127.0.0.1",
            "--endpoint-reconciler-type",
            "none",
        ),
        *("--token-auth-file", folder / "tokens", "--authorization-mode", "RBAC"),
        *(
            "--service-account-key-file",
            folder / "key",
            "--service-account-signing-key-file",
            folder / "key",
        ),
        *(
            "--service-account-issuer",
            "https://localhost",
            "--service-cluster-ip-range",
            "10.0.0.0/24",
        ),
    )
    options = [f"--server=https://127.0.0.1:{port}", "--token=token", "--insecure-skip-tls-verify"]
    options += [f"--cache-dir={folder / 'cache'}", f"--kubeconfig={os.devnull}"]

    def call(*arguments, check=True):
        return run(program("kubectl"), *options, *arguments, check=check)

    call.options = options
    wait_for(lambda: call("get", "namespace", "default", check=False).returncode == 0, 180)
    for packed in definitions.glob("*.gz"):
        (folder / "definition.yaml").write_bytes(gzip.decompress(packed.read_bytes()))
        call("apply", "--server-side", "-f", folder / "definition.yaml")
    call("wait", "--for=condition=Established", "crd", "--all")
    call("label", "namespace", "default", "pod-security.kubernetes.io/enforce=restricted")
    call("apply", "-f", ROOT / "k8s" / "base" / "rbac.yaml")
    return call


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_the_api_server_accepts_each_overlay_and_its_pods_as_restricted(kubectl, overlay, tmp_path):
    kubectl(
        "apply", "--dry-run=server", "--validate=strict", "-k", ROOT / "k8s" / "overlays" / overlay
    )
    items = built(overlay)
    job, spark = (
        items["RayJob", "wordgauss-train"]["spec"],
        items["SparkApplication", "wordgauss-prepare"]["spec"],
    )
    groups = [job["rayClusterSpec"]["headGroupSpec"], *job["rayClusterSpec"]["workerGroupSpecs"]]
    pods = [job["submitterPodTemplate"]["spec"], *(group["template"]["spec"] for group in groups)]
    for role in (spark["driver"], spark["executor"]):
        container = {key: role[key] for key in ("securityContext", "volumeMounts")} | {
            "name": "spark",
            "image": spark["image"],
        }
        pod = {
            "serviceAccountName": role["serviceAccount"],
            "securityContext": role["podSecurityContext"],
        }
        pods.append(pod | {"containers": [container], "volumes": spark["volumes"]})
    whole = [
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": f"p{i}"}, "spec": pod}
        for i, pod in enumerate(pods)
    ]
    (tmp_path / "pods.yaml").write_text(yaml.safe_dump_all(whole))
    kubectl("create", "--dry-run=server", "-f", tmp_path / "pods.yaml")
    worker = pods[2]["containers"][0]
    assert (
        ("nvidia.com/gpu" in worker["resources"]["limits"])
        == worker["image"].endswith("cuda")
        == ("gpu" in overlay)
    )


def test_only_the_driver_may_use_the_api_and_not_for_secrets(kubectl):
    def may(account, *action):
        name = f"system:serviceaccount:default:wordgauss-{account}"
        return kubectl("auth", "can-i", *action, "--as", name, check=False).returncode == 0

    assert may("driver", "create", "pods")
    assert not may("driver", "get", "secrets") and not may("worker", "get", "pods")


def test_the_run_script_trains_only_after_prepare_has_completed(kubectl, start):
    """The test stands in for the two operators, and sets each job's status."""

    def exists(resource):
        return kubectl("get", resource, check=False).returncode == 0

    def finish(resource, status):
        kubectl(
            "patch",
            resource,
            "--subresource=status",
            "--type=merge",
            "-p",
            json.dumps({"status": status}),
        )

    prepare, train = "sparkapplication/wordgauss-prepare", "rayjob/wordgauss-train"
    for state in ("FAILED", "COMPLETED"):
        script = start(
            ROOT / "k8s" / "run", "cpu-volume", *kubectl.options, env={"POLL_SECONDS": "0.2"}
        )
        wait_for(lambda script=script: "wordgauss-prepare created" in script.log.read_text())
        assert not exists(train)
        finish(prepare, {"applicationState": {"state": state}, "driverInfo": {}})
        if state == "FAILED":
            assert script.wait(60) == 1 and not exists(train)
    wait_for(lambda: exists(train))
    finish(train, {"jobDeploymentStatus": "Complete"})
    assert script.wait(60) == 0


def test_the_manifests_own_command_lines_run(corpus, tmp_path):
    items, commands = built("cpu-volume"), set()
    spark = items["SparkApplication", "wordgauss-prepare"]["spec"]

    def here(text):
        places = {
            "local:///opt/wordgauss": ROOT,
            "/etc/wordgauss": tmp_path,
            "/data/": f"{tmp_path}/",
        }
        for there, local in places.items():
            text = text.replace(there, str(local), 1)
        return text

    for overlay in OVERLAYS:
        other = built(overlay)
        commands.add(other["RayJob", "wordgauss-train"]["spec"]["entrypoint"])
        assert (
            other["SparkApplication", "wordgauss-prepare"]["spec"]["arguments"]
            == spark["arguments"]
        )
    options = items["ConfigMap", "wordgauss-options"]["data"]["options.toml"]
    (tmp_path / "options.toml").write_text(options + "subsample = 0\n")
    shutil.copy(corpus, tmp_path / "corpus")
    env = {name: here(value) for name, value in items["ConfigMap", "wordgauss-job"]["data"].items()}
    env |= {"PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])}
    env |= {
        "SPARK_DRIVER_BIND_ADDRESS": "127.0.0.1",
        "SPARK_LOCAL_IP": "127.0.0.1",
        **java_variables(tmp_path),
    }

    sizes = [
        f"--conf=spark.{role}.{key}={spark[role][key]}"
        for role in ("driver", "executor")
        for key in ("memory", "memoryOverhead", "cores")
    ]
    arguments = map(here, [spark["mainApplicationFile"], *spark["arguments"]])
    run(
        ROOT / "deploy" / "spark-entrypoint",
        "driver",
        "--master",
        "local[2]",
        *sizes,
        *arguments,
        env=env,
    )
    on_cpu, on_gpu = sorted(commands)
    run("bash", "-c", here(on_cpu), env=env)
    model = wordgauss.load(tmp_path / "model")
    assert topic_purity(model) > 0.95 and model.record["workers"] == 2
    done = run("bash", "-c", here(on_gpu), env=env, check=False)
    assert "no CUDA GPU" in done.stderr or "up to date" in done.stderr
