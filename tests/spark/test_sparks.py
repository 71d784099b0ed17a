"""The same checks on Spark 4, on Spark 3.5, and through a Connect server in its own process."""

import os
import re
import sys
from pathlib import Path

import pyspark
import pytest
from support import ROOT, free_port, is_listening, run, wait_for

from wordgauss.pipeline.engines.spark.java import java_variables, system_java

pytestmark = pytest.mark.slow
OLDER = ROOT / "build" / "spark-3.5"


@pytest.fixture
def local(tmp_path):
    env = {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable, "SPARK_VERSION": "4."}
    quick = {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}
    return env | quick | java_variables(tmp_path)


def check(env, folder):
    file = Path(__file__).with_name("on_any_spark.py")
    options = "-q", "--tb=short", "--show-capture=no", "-p", "no:cacheprovider", "--durations=3"
    command = sys.executable, "-m", "pytest", *options, file
    done = run(*command, env=env, cwd=folder, check=False, timeout=900)
    print(re.sub(r"(?m)^E\s+at .*\n", "", done.stdout))  # without Java's stacks
    assert done.returncode == 0 and "skipped" not in done.stdout


def test_spark_4(local, tmp_path):
    check(local, tmp_path)


def test_spark_3_5(local, tmp_path):
    if not OLDER.exists() or system_java() != 17:
        pytest.skip(f"needs Java 17, and: pip install --no-deps --target {OLDER} pyspark==3.5.*")
    path = os.pathsep.join([str(OLDER), os.environ["PYTHONPATH"]])
    home = {"PYTHONPATH": path, "SPARK_HOME": str(OLDER / "pyspark"), "SPARK_VERSION": "3.5"}
    check(local | home, tmp_path)


def test_spark_connect(local, start, tmp_path):
    home, port = Path(pyspark.__file__).parent, free_port()
    settings = {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.ui.enabled": "false",
        "spark.sql.warehouse.dir": tmp_path / "warehouse",
    }
    server = start(
        home / "bin" / "spark-submit",
        *("--class", "org.apache.spark.sql.connect.service.SparkConnectServer"),
        *("--master", "local[2]"),
        *(part for name, value in settings.items() for part in ("--conf", f"{name}={value}")),
        env=local | {"SPARK_HOME": str(home)},
    )
    wait_for(lambda: is_listening(port) or server.poll() is not None)
    assert server.poll() is None, server.log.read_text()
    check(local | {"CONNECT_SERVER": f"sc://127.0.0.1:{port}"}, tmp_path)
