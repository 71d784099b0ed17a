import os
import subprocess

import pytest
import torch
from support import kill_family, topic_lines

from wordgauss import PrepareSettings
from wordgauss.cli import main
from wordgauss.energies import DEFINITIONS, ENERGIES

if not torch.cuda.is_available():
    os.environ.setdefault("TRITON_INTERPRET", "1")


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
