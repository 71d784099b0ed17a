"""The manifests' own command lines, given only what the kubelet and the operators would give."""

import os
import re
import secrets
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
import yaml
from support import ROOT, free_port, is_listening, program, run, topic_purity, wait_for

import wordgauss
from wordgauss.pipeline.engines.spark.java import java_variables

PATH = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
OPERATOR_OVERLAYS = ["cpu-volume", "cpu-bucket", "gpu-volume", "gpu-bucket"]


class Overlay:
    """An overlay with its pods' paths moved to a folder of this machine."""

    def __init__(self, name, folder):
        self.data = folder / """it's $HOME; "a" `folder`"""  # a user's text stays text
        self._places = {"(local://)?/opt/wordgauss": ROOT, "/etc/wordgauss": folder}
        self._places["^/data"] = self.data
        text = run(program("kustomize"), "build", ROOT / "k8s" / "overlays" / name).stdout
        self.items = {(i["kind"], i["metadata"]["name"]): i for i in yaml.safe_load_all(text)}
        self.spark = self.items.get(("SparkApplication", "wordgauss-prepare"), {}).get("spec")
        self.ray = self.items.get(("RayJob", "wordgauss-train"), {}).get("spec")

    def here(self, text):
        for there, local in self._places.items():
            text = re.sub(there, lambda _, local=local: str(local), text, count=1)
        return text

    def environment(self, container):
        env = {}
        for source in container.get("envFrom", []):
            if "configMapRef" in source:
                env |= self.items["ConfigMap", source["configMapRef"]["name"]]["data"]
        env |= {one["name"]: one["value"] for one in container.get("env", []) if "value" in one}
        return {name: self.here(value) for name, value in env.items()}

    def job_arguments(self, step, **replaced):
        """As the kubelet expands them."""
        job = self.items["Job", f"wordgauss-{step}"]
        [container] = job["spec"]["template"]["spec"]["containers"]
        env = self.environment(container) | replaced
        return [
            re.sub(r"\$\((\w+)\)", lambda name: env.get(name[1], name[0]), self.here(argument))
            for argument in container["args"]
        ]

    def in_submitter(self, script, **from_kuberay):
        [container] = self.ray["submitterPodTemplate"]["spec"]["containers"]
        env = {"PATH": PATH} | self.environment(container) | from_kuberay
        return run("env", "-i", *map("=".join, env.items()), "bash", "-ce", "--", script)


def submit_as_kuberay(overlay, dashboard, head_env):
    """After BuildJobSubmitCommand and configureSubmitterContainer in KubeRay 1.7."""
    address, job = f"--address http://{dashboard}", "wordgauss-train-abcde"
    script = (
        f"if ! ray job status {address} {job} >/dev/null 2>&1 ; then "
        f"ray job submit {address} --no-wait --submission-id {job} "
        f"-- {overlay.here(overlay.ray['entrypoint'])} ; fi ; ray job logs {address} --follow {job}"
    )
    return overlay.in_submitter(
        script,
        PYTHONUNBUFFERED="1",
        RAY_DASHBOARD_ADDRESS=dashboard,
        RAY_JOB_SUBMISSION_ID=job,
        **{name: head_env[name] for name in ("HOME", "RAY_AUTH_MODE", "RAY_AUTH_TOKEN")},
    )


@pytest.fixture
def ray_head(start):
    """Starts a head with token authentication. Its two CPUs take the worker pods' place."""
    with tempfile.TemporaryDirectory(prefix="ray", dir="/tmp", ignore_cleanup_errors=True) as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        port, dashboard = free_port(), free_port()

        def call(env):
            env = env | {
                "HOME": home,
                "PATH": PATH,
                "RAY_AUTH_MODE": "token",
                "RAY_AUTH_TOKEN": secrets.token_hex(16),
                "RAY_USAGE_STATS_ENABLED": "0",
                "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
            }
            head = start(
                *(program("ray"), "start", "--head", "--block", "--node-ip-address", "127.0.0.1"),
                *("--port", port, "--dashboard-port", dashboard, "--temp-dir", home),
                *("--ray-client-server-port", free_port()),
                *("--dashboard-agent-listen-port", free_port()),
                *("--min-worker-port", 0, "--max-worker-port", 0),
                *("--num-cpus", 2, "--object-store-memory", 2**27),
                env=env,
            )
            wait_for(lambda: "Ray runtime started" in head.log.read_text() or head.poll())
            assert is_listening(dashboard), head.log.read_text()
            return f"127.0.0.1:{port}", f"127.0.0.1:{dashboard}", env

        yield call


@pytest.mark.parametrize("name", OPERATOR_OVERLAYS)
def test_the_submitters_shell_fills_in_the_arguments(name, tmp_path):
    overlay = Overlay(name, tmp_path)
    words = overlay.in_submitter(f"printf '%s\\n' {overlay.ray['entrypoint']}").stdout.splitlines()
    dataset, model = str(overlay.data / "dataset"), str(overlay.data / "model")
    assert words[:7] == ["wordgauss", "train", dataset, "--out", model, "--workers", "2"]
    options = ["--config", "/etc/wordgauss/options.toml", "--wait-seconds", "900"]
    assert words[7:] == options + ["--device", "cuda"] * ("gpu" in name)
    assert overlay.spark["arguments"] == Overlay("cpu-volume", tmp_path).spark["arguments"]


def test_the_manifests_own_command_lines_run(corpus, ray_head, tmp_path):
    overlay, plain = Overlay("cpu-volume", tmp_path), Overlay("plain-cpu-volume", tmp_path)
    options = overlay.items["ConfigMap", "wordgauss-options"]["data"]["options.toml"]
    (tmp_path / "options.toml").write_text(options + "subsample = 0\nepochs = 5\n")
    overlay.data.mkdir()
    shutil.copy(corpus, overlay.data / "corpus")

    spark = overlay.spark
    sizes = [
        f"--conf=spark.{role}.{key}={spark[role][key]}"
        for role in ("driver", "executor")
        for key in ("memory", "memoryOverhead", "cores")
    ]
    env = {"PATH": PATH, "SPARK_DRIVER_BIND_ADDRESS": "127.0.0.1", "SPARK_LOCAL_IP": "127.0.0.1"}
    run(
        *(ROOT / "deploy" / "spark-entrypoint", "driver", "--master", "local[2]", *sizes),
        *map(overlay.here, [spark["mainApplicationFile"], *spark["arguments"]]),
        env=env | java_variables(tmp_path),
    )
    [head] = overlay.ray["rayClusterSpec"]["headGroupSpec"]["template"]["spec"]["containers"]
    address, dashboard, env = ray_head(overlay.environment(head))
    log = submit_as_kuberay(overlay, dashboard, env).stdout
    assert f"model {overlay.data / 'model'}" in log, log
    model = wordgauss.load(overlay.data / "model")
    assert topic_purity(model) > 0.95 and model.record["workers"] == 2

    # The plain overlays' lines ask for the very same dataset and model.
    client, flag, _, *prepare = plain.job_arguments("prepare")
    assert (client, flag) == ("client", "--properties-file")
    assert "is up to date" in run(sys.executable, *prepare).stderr
    driver, *train = plain.job_arguments("train", RAY_HEAD=address)
    assert driver == "driver" and "is up to date" in run(*train, env=env).stderr
    on_gpu = Overlay("plain-gpu-volume", tmp_path).job_arguments("train", RAY_HEAD=address)
    assert on_gpu == [driver, *train, "--device=cuda"]
