"""A real Ray head with token authentication, and nodes that are started apart from it."""

import json
import os
import re
import secrets
import sys
import tempfile
from pathlib import Path

import jsonschema
import pytest
import torch
import yaml
from support import (
    ROOT,
    WORDGAUSS,
    free_port,
    is_listening,
    kill_family,
    program,
    run,
    topic_purity,
    wait_for,
)

import wordgauss
from wordgauss.pipeline.engines.spark.java import java_variables


class Cluster:
    def __init__(self, start, warm_workers, home):
        self.start, self.port, self.dashboard = start, free_port(), free_port()
        self.address, self.unshared = f"127.0.0.1:{self.port}", Path(home, "unshared")
        self.unshared.mkdir()
        can_hide = run("sh", "-c", "unshare --mount true", check=False).returncode == 0
        hide = "unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"'
        self.hiding = (*hide, self.unshared) if can_hide else ()
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        self.env = {
            "HOME": home,
            "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]),
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(16),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1",  # at 0, Ray refuses to add nodes
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
            "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        }
        self.env |= warm_workers(*self.hiding, env=self.env)
        ports = (
            "--port",
            self.port,
            "--dashboard-port",
            self.dashboard,
            "--ray-client-server-port",
            free_port(),
        )
        self._node("--head", *ports, "--num-cpus", 0, "--temp-dir", home)
        self.nodes = [self.add_node(gpus) for gpus in (int(not torch.cuda.is_available()), 0)]

    def _node(self, *options, prefix=()):
        shared = "--block", "--node-ip-address", "127.0.0.1", "--object-store-memory", 2**27
        ports = (
            "--dashboard-agent-listen-port",
            free_port(),
            "--min-worker-port",
            0,
            "--max-worker-port",
            0,
        )
        node = self.start(*prefix, program("ray"), "start", *shared, *ports, *options, env=self.env)
        wait_for(lambda: "Ray runtime started" in node.log.read_text() or node.poll())
        assert node.poll() is None, node.log.read_text()
        return node

    def add_node(self, gpus=0):
        size = "--num-cpus", 1, "--num-gpus", gpus
        return self._node("--address", self.address, *size, prefix=self.hiding)

    def train(self, *arguments, env=None):
        return run(
            *WORDGAUSS,
            "train",
            *arguments,
            "--address",
            self.address,
            env=self.env | (env or {}),
            check=False,
        )


@pytest.fixture(scope="module")
def cluster(start, warm_workers):
    with tempfile.TemporaryDirectory(prefix="ray", dir="/tmp", ignore_cleanup_errors=True) as home:
        yield Cluster(start, warm_workers, home)


def test_a_submitted_job_trains_on_both_nodes_and_outlives_one(cluster, dataset, tmp_path):
    wait_for(lambda: is_listening(cluster.dashboard))
    submit = (
        program("ray"),
        "job",
        "submit",
        "--address",
        f"http://127.0.0.1:{cluster.dashboard}",
        "--",
    )
    options = "--workers", 2, "--dim", 13, "--epochs", 40, "--checkpoint-seconds", 0
    options += "--device", "cpu"
    job = cluster.start(
        *submit, "wordgauss", "train", dataset, "--out", tmp_path, *options, env=cluster.env
    )
    wait_for(lambda: (tmp_path / "checkpoints" / "latest.json").exists() or job.poll(), 240)
    kill_family(cluster.nodes.pop())
    cluster.nodes.append(cluster.add_node())
    assert job.wait(400) == 0, job.log.read_text()
    assert "a worker was lost" in job.log.read_text()
    log = (tmp_path / "train.log").read_text()
    nodes = re.findall(r"'node': '(\w+)'", log)
    assert nodes[0] != nodes[1] and len(set(nodes)) == 3
    assert re.search(r"Reporting training result.*'loss'", log)
    assert topic_purity(wordgauss.load(tmp_path)) > 0.95


def test_train_with_an_address(cluster, dataset, tmp_path):
    done = cluster.train(
        dataset, "--out", tmp_path, "--model", "nnlm", "--dim", 4, "--hidden", 8, "--epochs", 1
    )
    assert done.returncode == 0, done.stderr
    assert torch.cuda.is_available() or re.search("warning: .*has a GPU.*on CPUs", done.stderr)
    assert len(wordgauss.load(tmp_path)) == 73


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_gpu_that_only_ray_believes_in_is_refused_under_cuda(cluster, dataset, tmp_path):
    done = cluster.train(dataset, "--out", tmp_path, "--device", "cuda")
    assert done.returncode == 1 and "has a GPU by Ray's count, but torch" in done.stderr


def test_a_wrong_token_gets_one_line(cluster, dataset, tmp_path):
    done = cluster.train(dataset, "--out", tmp_path, env={"RAY_AUTH_TOKEN": "wrong"})
    assert done.returncode == 1 and re.fullmatch(
        r"wordgauss: cannot join Ray.*token.*\n", done.stderr
    ), done.stderr


def test_an_output_that_other_nodes_cannot_see_is_refused(cluster, dataset):
    if not cluster.hiding:
        pytest.skip("needs the right to make a mount namespace")
    done = cluster.train(dataset, "--out", cluster.unshared / "model", "--device", "cpu")
    assert done.returncode == 1 and f"cannot see {cluster.unshared}" in done.stderr


def test_the_launcher_file_fits_rays_schema():
    import ray

    schema = json.loads((Path(ray.__file__).parent / "autoscaler" / "ray-schema.json").read_text())
    config = yaml.safe_load((ROOT / "deploy" / "ray-cluster.yaml").read_text())
    jsonschema.validate(config, schema)
    assert config["available_node_types"]["gpu"]["resources"]["GPU"] == 1


def test_the_spark_stage_trains_on_the_cluster(cluster, corpus, tmp_path):
    script = """
import sys
from pyspark.sql import SparkSession
from wordgauss.integrations.spark import WordGauss

corpus, address, folder = sys.argv[1:]
spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", False).getOrCreate()
stage = WordGauss(inputCol="value", vectorSize=13, maxIter=3, options={"device": "cpu"})
stage.setRayAddress(address).setWorkers(2).setWorkDir(f"{folder}/work")
stage.fit(spark.read.text(corpus)).wordgauss.save(f"{folder}/model")
"""
    local = {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    env = cluster.env | local | java_variables(tmp_path)
    run(sys.executable, "-c", script, corpus, cluster.address, tmp_path, env=env)
    model = wordgauss.load(tmp_path / "model")
    assert model.record["workers"] == 2 and topic_purity(model) > 0.95
    assert not list((tmp_path / "work").iterdir())
