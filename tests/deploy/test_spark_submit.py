"""spark-submit against a real standalone cluster whose Python has only NumPy and pyarrow."""

import sys
import sysconfig
import venv
from pathlib import Path

import numpy
import psutil
import pyspark
import pytest
from support import ROOT, free_port, is_listening, manifest, run, topic_lines, wait_for

from wordgauss import PrepareSettings
from wordgauss.pipeline import prepare
from wordgauss.pipeline.engines.spark.java import java_variables

SPARK = Path(pyspark.__file__).parent


@pytest.fixture(scope="module")
def cluster(start, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("standalone"), free_port()
    venv.create(folder / "python", symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder / "python"}))
    for name in ("numpy", "numpy.libs", "pyarrow"):
        (packages / name).symlink_to(Path(numpy.__file__).parents[1] / name)
    bare = folder / "python" / "bin" / "python"
    assert run(bare, "-c", "import wordgauss", cwd=folder, check=False).returncode
    env = {"SPARK_HOME": str(SPARK), "SPARK_LOCAL_IP": "127.0.0.1", **java_variables(folder)}
    env |= {"PYSPARK_PYTHON": str(bare), "PYSPARK_DRIVER_PYTHON": sys.executable}
    env |= {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1"}
    daemon, local = SPARK / "bin" / "spark-class", ("--host", "127.0.0.1", "--webui-port", 0)
    start(daemon, "org.apache.spark.deploy.master.Master", *local, "--port", port, env=env)
    wait_for(lambda: is_listening(port))
    url, size = f"spark://127.0.0.1:{port}", ("--cores", 1, "--memory", "1g")
    workers = [
        start(
            daemon,
            "org.apache.spark.deploy.worker.Worker",
            *local,
            *size,
            "-d",
            folder / name,
            url,
            env=env,
        )
        for name in "ab"
    ]

    def submit(*arguments):
        command = SPARK / "bin" / "spark-submit", "--master", url, "--executor-memory", "777m"
        return start(*command, ROOT / "deploy" / "prepare.py", *arguments, env=env)

    return submit, workers


@pytest.fixture(scope="module")
def local(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    (folder / "a.txt").write_text("\n".join(topic_lines() * 100))
    return folder / "a.txt", prepare(
        folder / "a.txt", folder / "out", PrepareSettings(subsample=0)
    ).manifest


def test_the_cluster_gives_local_modes_dataset(cluster, local, tmp_path):
    (submit, _), (corpus, expected) = cluster, local
    job = submit(corpus, "--out", tmp_path, "--subsample", 0)
    assert job.wait(300) == 0, job.log.read_text()
    assert manifest(tmp_path)["shards"] == expected["shards"]  # with each file's checksum


def test_it_still_does_when_an_executor_is_killed_in_mid_stage(cluster, local, tmp_path):
    (submit, workers), (corpus, expected) = cluster, local
    job = submit(corpus, "--out", tmp_path, "--subsample", 0)
    wait_for(lambda: any(tmp_path.glob("samples/part-*")) or job.poll(), 240)
    # The newest, since an earlier job's executor may still be on its way out.
    executor = max(psutil.Process(workers[0].pid).children(), key=psutil.Process.create_time)
    assert "-Xmx777M" in executor.cmdline()  # the user's own setting
    executor.kill()
    assert not (tmp_path / "manifest.json").exists()
    assert job.wait(300) == 0, job.log.read_text()
    assert "Lost executor" in job.log.read_text()
    assert manifest(tmp_path)["shards"] == expected["shards"]
