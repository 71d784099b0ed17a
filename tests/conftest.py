import os
import runpy
import subprocess
import sys
import tempfile

import pytest
from support import ROOT, kill_family, topic_lines, wait_for

from wordgauss import PrepareSettings
from wordgauss.cli import main
from wordgauss.energies import DEFINITIONS, ENERGIES

STARTUP = ROOT / "tests" / "startup"
# These start first, so that no long file is left to run alone at the end.
LONGEST_FILES = (
    "test_sparks.py",
    "test_kernels.py",
    "test_ray.py",
    "test_ray_cluster.py",
    "test_object_store.py",
    "test_ray_data.py",
    "test_whole_job.py",
    "test_hosts.py",
    "test_spark_submit.py",
    "test_docs.py",
    "test_training.py",
    "test_finishing.py",
    "test_kubernetes.py",
    "test_devices.py",
)


def pytest_configure():
    runpy.run_path(STARTUP / "sitecustomize.py")
    paths = dict.fromkeys([str(STARTUP), *os.environ.get("PYTHONPATH", "").split(os.pathsep)])
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or hundreds of processes compile our source
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # torch would spin on another test's core
    import torch

    if not torch.cuda.is_available():
        os.environ.setdefault("TRITON_INTERPRET", "1")


@pytest.hookimpl(tryfirst=True)  # before -m picks by the marks
def pytest_collection_modifyitems(items):
    for item in items:
        if {"spark", "start"} & set(item.fixturenames) or item.path.parent.name == "deploy":
            item.add_marker(pytest.mark.slow)
    places = {name: place for place, name in enumerate(LONGEST_FILES)}
    items.sort(key=lambda item: places.get(item.path.name, len(places)))


@pytest.fixture(scope="session")
def spark():
    from wordgauss.pipeline.engines.spark.session import spark_context

    with spark_context("local[2]") as context:
        yield context


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    file = tmp_path_factory.mktemp("corpus") / "topics.txt"
    file.write_text("\n".join(topic_lines()) + "\n")
    return file


@pytest.fixture(scope="session")
def dataset(corpus, tmp_path_factory):
    """The folder of the topic corpus's dataset."""
    from wordgauss.pipeline import prepare

    folder = tmp_path_factory.mktemp("dataset")
    prepare(corpus, folder, PrepareSettings(subsample=0), engine="local")
    return folder


@pytest.fixture(autouse=True)
def only_built_in_energies():
    yield
    ENERGIES.clear()
    ENERGIES.update({name: known.formula for name, known in DEFINITIONS.items()})


@pytest.fixture
def cli(capsys):
    """Run the command line in this process, and return what it printed."""

    def call(*arguments):
        capsys.readouterr()
        main(list(map(str, arguments)))
        return capsys.readouterr().out

    return call


@pytest.fixture
def refusal(cli, capsys):
    """Run a command that must fail, and return its one line of complaint."""

    def call(*arguments):
        with pytest.raises(SystemExit) as stopped:
            cli(*arguments)
        printed = capsys.readouterr()
        assert stopped.value.code in (1, 2) and not printed.out
        assert "Traceback" not in printed.err and printed.err.count("wordgauss: ") == 1
        return printed.err.splitlines()[-1]

    return call


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """Start a program in the background. It and its children end with the test file."""
    logs, started = tmp_path_factory.mktemp("logs"), []

    def call(*command, env=None):
        path = logs / f"{len(started)}.log"
        with path.open("w") as log:
            environment = {**os.environ, **(env or {})}
            started.append(
                subprocess.Popen(list(map(str, command)), env=environment, stdout=log, stderr=log)
            )
        started[-1].log = path
        return started[-1]

    yield call
    for process in reversed(started):
        if process.poll() is None:
            kill_family(process)


@pytest.fixture(scope="module")
def warm_workers(start):
    """Gives the variables under which a Ray gets its workers from startup/warm_workers.py."""

    def call(*prefix, env=None):
        if sys.platform != "linux":  # elsewhere, a fork after these imports is unsafe
            return {}
        found = {"WARM_WORKERS": f"{folder}/socket"}
        as_in_a_worker = {"OMP_NUM_THREADS": "1", **(env or {}), **found}
        server = start(*prefix, sys.executable, STARTUP / "warm_workers.py", env=as_in_a_worker)
        wait_for(lambda: os.path.exists(found["WARM_WORKERS"]) or server.poll())
        assert server.poll() is None, server.log.read_text()
        return found

    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short
        yield call
