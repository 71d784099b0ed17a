"""From sentences to a model in one line, and the choice of where a job runs."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support import manifest, run, topic_lines, topic_purity

import wordgauss
from wordgauss import PrepareSettings, Runtime, TrainSettings, WordgaussError
from wordgauss.formats.dataset import Dataset
from wordgauss.pipeline.engines import choice
from wordgauss.training import check, train
from wordgauss.training.engines.ray.connection import wants_ray

pytestmark = pytest.mark.slow

LINES = topic_lines()
OPTIONS = {"dim": 13, "epochs": 3, "subsample": 0, "threads": 1, "engine": "local"}


@pytest.fixture(scope="module")
def expected(dataset, tmp_path_factory):
    settings, runtime = TrainSettings(dim=13, epochs=3), Runtime(engine="local", threads=1)
    return train(dataset, tmp_path_factory.mktemp("expected"), settings, runtime)


@pytest.mark.parametrize(
    "sentences",
    [
        lambda file: LINES,
        lambda file: (line.split() for line in LINES),
        lambda file: pd.Series([np.nan, *LINES, None]),
        lambda file: pd.DataFrame({"id": 1, "text": [np.array(line.split()) for line in LINES]}),
        lambda file: pa.chunked_array([LINES[:9], LINES[9:]]),
        lambda file: np.array(LINES),
        str,
        lambda file: [file],
    ],
    ids=["strings", "generator", "series", "frame", "arrow", "numpy", "name", "paths"],
)
def test_every_kind_of_input_gives_one_model_and_leaves_no_file(
    sentences, corpus, expected, tmp_path, monkeypatch
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    model = wordgauss.fit(sentences(corpus), **OPTIONS)
    assert model.to_arrow().equals(expected.to_arrow()) and not list(tmp_path.iterdir())


def test_five_sentences_of_tokens_train_as_given(tmp_path):
    sentences = [["New York", "is", "big", 7]] * 2 + [["Paris", "is", "not", "paris", "C++"]] * 3
    model = wordgauss.fit(sentences, dim=13, min_count=1, engine="local")
    assert set(model) == {"New York", "is", "big", "7", "Paris", "not", "paris", "C++"}
    assert "PARIS" not in model and model.embed([["New York"]])[0] @ model["New York"] > 0
    with pytest.warns(UserWarning, match="underscores.*New York"):
        model.save_word2vec_format(tmp_path / "v.txt")
    assert "New_York" in wordgauss.load(tmp_path / "v.txt")
    with pytest.raises(WordgaussError, match="lower --min-count"):
        wordgauss.fit(sentences, engine="local")


@pytest.mark.parametrize(
    ("sentences", "message"),
    [
        ([], "no sentences"),
        ("the cat sat on the mat", "no such file"),
        (["a b", ["a", "b"]], "mix strings and lists"),
        ([Path("a"), "b"], "mix paths and text"),
        ([b"a b"], "holds bytes"),
        (["a \ud800"], "not valid text"),
    ],
)
def test_bad_sentences_are_named(sentences, message):
    with pytest.raises(WordgaussError, match=message):
        wordgauss.fit(sentences, **OPTIONS)


def test_a_misspelt_option_is_named():
    with pytest.raises(TypeError, match="did you mean min_count"):
        wordgauss.fit(LINES, mincount=1)


def test_a_fitted_model_is_saved_whole(tmp_path):
    model = wordgauss.fit(LINES[:99], model="nnlm", dim=4, hidden=4, epochs=1, engine="local")
    for folder in ("a", "a", "b"):
        model.save(tmp_path / folder)
        again = wordgauss.load(tmp_path / folder)
        assert (
            again.predict_next("bank") == model.predict_next("bank")
            and again.record == model.record
        )
        model = again
    (tmp_path / "model.json").write_text("mine")
    with pytest.raises(WordgaussError, match="not written by wordgauss"):
        model.save(tmp_path)


def test_a_notebook_shows_a_bar():
    from jupyter_client.manager import run_kernel

    shown = []
    code = f"import wordgauss; wordgauss.fit({LINES!r}, dim=13, epochs=1)"
    with run_kernel() as kernel:
        reply = kernel.execute_interactive(code, output_hook=shown.append, timeout=200)
    assert reply["content"]["status"] == "ok"
    bars = [
        m["content"]["data"]["text/plain"] for m in shown if m["msg_type"] == "update_display_data"
    ]
    assert any("training" in bar and "━" in bar for bar in bars) and bars[-1] == ""


def test_a_small_job_from_standard_input_needs_no_java_or_ray(corpus, dataset, tmp_path):
    program = "import sys; from wordgauss.cli import main; main(); print(*sys.modules)"
    command = (
        sys.executable,
        "-c",
        program,
        "run",
        "-",
        "--out",
        tmp_path,
        "--subsample=0",
        "--dim=13",
        "--device=cpu",
    )
    for said in ("in this process", "up to date"):
        done = subprocess.run(command, input=corpus.read_text(), capture_output=True, text=True)
        assert done.stderr.count(said) == 2, done.stderr
        assert not {"pyspark", "ray", "torch"} & set(done.stdout.split())
    assert manifest(tmp_path / "dataset")["id"] == manifest(dataset)["id"]
    assert topic_purity(wordgauss.load(tmp_path)) > 0.95


def test_spark_is_chosen_when_asked_for_or_for_much_text(monkeypatch):
    def why(asked="auto", master=None, size=10**8):
        return choice.choose(asked, master, size, PrepareSettings(), 2)[1]

    monkeypatch.delitem(sys.modules, "pyspark", raising=False)
    monkeypatch.setattr(choice, "spark", lambda master: None)
    assert "in this process" in why() and "in this process" in why("local")
    assert "as asked" in why(master="local[1]") and "as asked" in why("ray")
    assert "on Spark" in why(size=10**10) and "in this process" in why("local", size=10**12)
    monkeypatch.setenv("PYSPARK_GATEWAY_PORT", "1")
    assert "as asked" in why() and "as asked" in why("local")


@pytest.mark.parametrize(("free_gb", "threads"), [(0.1, 1), (2, 2), (64, 8)])
def test_fewer_tasks_run_at_once_where_memory_is_short(monkeypatch, free_gb, threads):
    monkeypatch.setattr(choice, "free_memory_bytes", lambda: free_gb * 2**30)
    assert choice.threads_that_fit(10**12, PrepareSettings(), cores=8) == threads


def test_ray_is_chosen_when_asked_for(monkeypatch):
    assert not wants_ray(Runtime())
    assert all(
        wants_ray(Runtime(**ask)) for ask in ({"workers": 2}, {"engine": "ray"}, {"address": "a"})
    )
    monkeypatch.setenv("RAY_ADDRESS", "auto")
    assert wants_ray(Runtime()) and not wants_ray(Runtime(engine="local"))


def test_machine_code_is_kept_checked_and_optional(tmp_path):
    program = """
import sys
import numpy as np
from wordgauss import TrainSettings
from wordgauss.training.kernels import Records
from wordgauss.training.kernels.cpu import NumbaKernel
from wordgauss.training.kernels.table import new_table
from wordgauss.training.models import resolve

settings, ids = resolve(TrainSettings(dim=300)), np.arange(12, dtype=np.int32)[None]
table = new_table(settings.objective.layout, 12, settings.start, 0)  # wide rows call the C library
loss = NumbaKernel(settings.objective, 5)(table, [Records(ids[:, :7], ids[:, 7:])], 0.1)
print(loss, "numba" in sys.modules)
"""

    def compiles(folder):
        loss, compiled = run(
            sys.executable, "-c", program, env={"WORDGAUSS_CACHE": str(folder)}
        ).stdout.split()
        assert float(loss) == pytest.approx(
            6 * 0.7, rel=0.02
        )  # six contexts, each short of the margin
        return compiled == "True"

    assert compiles(tmp_path) and not compiles(tmp_path)
    [kept] = tmp_path.iterdir()
    kept.write_bytes(b"\xcc" * 64 + kept.read_bytes()[64:])
    assert compiles(tmp_path) and compiles(kept / "cannot be made")


def test_a_small_corpus_gets_more_epochs_and_extra_ones_lower_the_rate(dataset):
    def options(**given):
        return check(TrainSettings(**given), Runtime(engine="local"), Dataset.open(dataset))

    assert (options().epochs, options().rate) == (30, 0.6)
    assert options(epochs=120).rate == 0.3
