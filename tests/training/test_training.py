"""Whole runs in this process."""

import json
import math
import re
import shutil
import sys
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import torch
from support import ROOT, part, run, topic_lines, topic_purity

import wordgauss
from wordgauss import PrepareSettings, Runtime, TrainSettings, WordgaussError
from wordgauss.formats.dataset import Dataset
from wordgauss.pipeline import prepare
from wordgauss.storage.locations import Location
from wordgauss.training import capacity, train
from wordgauss.training.job import plan_for
from wordgauss.training.models.lsa import factorise as lsa

pytestmark = pytest.mark.slow
LOCAL = Runtime(engine="local", threads=1, device="cpu")
STORED_DATASET = ROOT / "tests" / "stored" / "version-1" / "dataset"  # of only 98 records


def trained(dataset, folder, runtime=LOCAL, **options):
    return train(dataset, folder, TrainSettings(**options), runtime)


# The sizes are those of the kernel tests, whose compiled loops are reused.
@pytest.mark.parametrize(
    "options",
    [
        {"dim": 13},
        {"dim": 7, "energy": "l2"},
        {"dim": 6, "energy": "cs"},
        {"dim": 16, "energy": "kl", "covariance": "diagonal"},
        {"dim": 135, "model": "elliptical"},
        {"dim": 9, "model": "word2gm", "components": 5},
        {"dim": 17, "model": "word2gm", "energy": "l2", "separate_contexts": True},
        {"dim": 4, "covariance": "full", "energy": "kl", "epochs": 1},
        {"dim": 4, "covariance": "full", "model": "elliptical", "epochs": 1},
        {"dim": 6, "model": "lsa"},
    ],
    ids=lambda options: "-".join(map(str, options.values())),
)
def test_defaults_learn_the_topics(dataset, tmp_path, options):
    model = trained(dataset, tmp_path, **options)
    assert topic_purity(model) > 0.95
    assert (tmp_path / "contexts.arrow").exists() == options.get("separate_contexts", False)
    if options.get("model") != "lsa":
        assert model.distributions.breadths(slice(None)).std() > 0
    if options.get("covariance") == "full":
        [covariance] = model.density("bank").covariances
        assert np.linalg.eigvalsh(covariance).min() > 0 and abs(covariance[0, 1]) > 0


def test_the_stored_model_is_as_documented(dataset, tmp_path):
    trained(dataset, tmp_path, model="word2gm", dim=9, components=5, epochs=3)
    table = pa.ipc.open_file(pa.memory_map(str(tmp_path / "embeddings.arrow"))).read_all()
    assert table.schema.types == [
        *(pa.string(), pa.int64()),
        *(pa.list_(pa.list_(pa.float32(), 9), 5), pa.list_(pa.list_(pa.float32(), 1), 5)),
        *(pa.list_(pa.float32(), 5), pa.list_(pa.float32(), 9)),
        *(pa.float32(), pa.large_list(pa.float32())),
        pa.list_(pa.struct({"word": pa.string(), "weight": pa.float32()})),
        *(pa.float32(), pa.float32(), pa.float32(), pa.float32()),
    ]
    assert table.column_names[5:8] == ["spelling", "ambiguity", "cues"]
    assert table.column_names[8:] == [
        "examples",
        "verb_share",
        "mean_error",
        "evidence",
        "head_rate",
    ]
    assert (
        table.select(["word", "count"]).to_pylist() == part(dataset, "vocab").drop("id").to_pylist()
    )
    weights = np.array(table["weights"].to_pylist())
    assert weights.sum(1) == pytest.approx(1, abs=1e-6) and weights.std() > 0
    record = json.loads((tmp_path / "model.json").read_text())
    assert len(record["losses"]) == 3 and record["losses"][-1] < record["losses"][0]
    last = json.loads((tmp_path / "metrics.jsonl").read_text().splitlines()[-1])
    assert (last["fraction"], last["loss"], last["seconds"]) == (
        1,
        record["losses"][-1],
        record["train_seconds"],
    )
    assert b"words_per_second" in next((tmp_path / "tensorboard").iterdir()).read_bytes()


def test_one_seed_gives_one_model_and_one_component_is_word2gauss(dataset, tmp_path):
    single = trained(dataset, tmp_path / "a", dim=13)
    streamed = Runtime(engine="local", threads=1, device="cpu", cache_mb=0)
    mixture = trained(dataset, tmp_path / "b", streamed, dim=13, model="word2gm", components=1)
    assert mixture.to_arrow().equals(single.to_arrow())
    assert not trained(dataset, tmp_path / "c", dim=13, seed=1).to_arrow().equals(single.to_arrow())


def test_a_mixture_splits_a_word_with_two_senses(dataset, tmp_path):
    model = trained(dataset, tmp_path, model="word2gm", dim=17, epochs=10)
    assert {sense.neighbors[0][0][:5] for sense in model.senses("bank")} == {"river", "money"}
    for topic in ("river", "money"):
        assert model.sense_in("bank", f"the {topic}c bank {topic}f").neighbors[0][0][:5] == topic


def test_lsa_is_the_truncated_svd_of_positive_pmi(dataset):
    table = part(dataset, "cooccurrence")
    counts = np.zeros((73, 73))
    counts[table["word"], table["context"]] = table["weight"]
    ppmi = np.log(np.maximum(counts * counts.sum() / np.outer(counts.sum(1), counts.sum(0)), 1))
    left, values, _ = np.linalg.svd(ppmi)
    for dim in (6, 30, 100):
        means = lsa.factorise(lsa.positive_pmi(Dataset.open(dataset)), dim, seed=0)
        expected = (left[:, :dim] * values[:dim]) @ left[:, :dim].T
        np.testing.assert_allclose(means @ means.T, expected, atol=1e-3)


def test_the_default_breadth_widens_a_general_word_that_is_not_frequent(cli, tmp_path):
    random = np.random.default_rng(0)
    lines = [f"thing {line}" if random.random() < 0.25 else line for line in topic_lines(3000)]
    (tmp_path / "a.txt").write_text("\n".join(lines))
    options = "--subsample", 0, "--dim", 13, "--engine", "local"
    cli("run", tmp_path / "a.txt", "--out", tmp_path, *options)
    model = wordgauss.load(tmp_path)
    assert model.key_to_index["thing"] > model.key_to_index["musica"]
    assert max(model, key=model.breadth) == "thing"
    assert model.energy("musica", "thing", "kl") > model.energy("thing", "musica", "kl")
    assert topic_purity(model) > 0.9


def test_a_users_own_energy_trains(dataset, tmp_path):
    example = str(ROOT / "docs" / "cauchy_schwarz.py")
    options = {"energy": "cauchy_schwarz", "energy_file": example, "dim": 8, "epochs": 1}
    model = trained(dataset, tmp_path, **options)
    assert model.record["kernel"] == "torch"
    assert topic_purity(model) > 0.95
    assert model.energy("bank", "musica") == pytest.approx(model.energy("bank", "musica", "cs"))


def test_training_goes_on_from_a_model_and_adds_new_words(dataset, tmp_path):
    old = trained(dataset, tmp_path / "old", dim=13, epochs=5)
    (tmp_path / "new.txt").write_text("\n".join(topic_lines(400, topics=["music", "ocean"])))
    more = prepare(tmp_path / "new.txt", tmp_path / "data", PrepareSettings(subsample=0))
    new = trained(more, tmp_path / "new", init_from=str(tmp_path / "old"))
    assert set(new) == set(old) | {f"ocean{letter}" for letter in "abcdefghijkl"}
    assert topic_purity(new) > 0.95
    np.testing.assert_array_equal(new["rivera"], old["rivera"])
    assert 0 < np.linalg.norm(new["musica"] - old["musica"]) < 0.3 * np.linalg.norm(old["musica"])
    counts = new.vocabulary.counts
    assert (np.diff(counts) <= 0).all()
    assert counts.sum() == old.vocabulary.counts.sum() + more.counts["tokens"]
    with pytest.raises(WordgaussError, match="has --dim 13"):
        trained(more, tmp_path / "other", init_from=str(tmp_path / "old"), dim=5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--model word2gm --energy kl", "no closed form between mixtures"),
        ("--model word2gm --energy kl", "train word2gm with --energy l2"),
        ("--energy l2 --initial-variance 1", "use 0.0725762 to 0.087254"),
        ("--energy l2 --variance-range 50", "use 1 to 2.225"),
        ("--energy cosine", "must be one of el, l2, kl, w2"),
        ("--covariance full --dim 33", "up to 32"),
        ("--model elliptical --energy kl", "takes w2"),
        ("--components 3", "needs --model word2gm"),
        ("--model lsa --margin 2", "--margin does not apply to --model lsa"),
        ("--dim 0", "--dim must be from 1 to 2048"),
        ("--workers 2", "need --engine ray"),
        ("--energy-file none.py", "none.py"),
        ("--covariance full --kernel numba", "--kernel torch"),
    ],
)  # fmt: skip
def test_settings_that_cannot_work_are_refused(refusal, dataset, tmp_path, options, message):
    assert message in refusal(
        "train", dataset, "--out", tmp_path / "m", "--engine", "local", *options.split()
    )
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize("variance", [0.0413, 0.153])
def test_l2_trains_at_both_ends_of_the_range_it_names(dataset, tmp_path, variance):
    assert (
        topic_purity(trained(dataset, tmp_path, energy="l2", dim=7, initial_variance=variance))
        > 0.95
    )


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_cuda_without_a_gpu_is_refused_before_the_corpus_is_read(refusal, corpus, tmp_path):
    assert "no CUDA GPU" in refusal("run", corpus, "--out", tmp_path / "out", "--device", "cuda")
    assert not (tmp_path / "out").exists()


def test_a_table_larger_than_memory_is_refused(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(capacity, "memory_bytes", lambda: 2**20)
    with pytest.raises(WordgaussError, match="GiB of memory"):
        trained(dataset, tmp_path, dim=2048)


def test_a_gpu_is_judged_by_what_is_free_on_it(dataset, tmp_path, monkeypatch):
    plan = plan_for(Dataset.open(dataset), Location.of(tmp_path), TrainSettings(), LOCAL)
    table = 73 * 64 * 4
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (table, 2**36))
    capacity.check_training(plan, 1, torch.device("cuda:0"))
    with pytest.raises(WordgaussError, match="GPU memory"):  # merging needs a second table
        capacity.check_training(
            replace(plan, runtime=Runtime(workers=2)), 1, torch.device("cuda:0")
        )


def test_steps_after_training_that_would_not_fit_are_refused_first(dataset, tmp_path, monkeypatch):
    decoded_samples = 48 * Dataset.open(dataset).counts["records"]
    monkeypatch.setattr(capacity, "memory_bytes", lambda: decoded_samples + 2**15)
    with pytest.raises(WordgaussError, match="skip them with --breadth learned --no-subwords"):
        trained(dataset, tmp_path, dim=13)
    assert not (tmp_path / "checkpoints").exists()
    assert trained(dataset, tmp_path, dim=13, breadth="learned", subwords=False).vector_size == 13


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda file: file.unlink(), "is missing"),
        (lambda file: file.write_bytes(file.read_bytes()[:-9]), "is truncated"),
        (
            lambda file: file.write_bytes(
                file.read_bytes()[:200] + b"\x07" + file.read_bytes()[201:]
            ),
            "cannot read",
        ),
    ],
)
def test_a_damaged_shard_is_named(dataset, tmp_path, damage, message):
    shutil.copytree(dataset, tmp_path / "data")
    damage(tmp_path / "data" / "samples" / "part-000005.parquet")
    with pytest.raises(WordgaussError, match=message) as refused:
        trained(tmp_path / "data", tmp_path / "model", dim=13)
    assert "part-000005.parquet" in str(refused.value)
    assert not (tmp_path / "model" / "model.json").exists()


def test_a_run_that_turns_non_finite_exports_nothing_and_keeps_its_checkpoint(dataset, tmp_path):
    calls = []

    @wordgauss.register_energy("sours")
    def sours(f, g):
        calls.append(None)
        return -((f.means - g.means) ** 2).sum((-2, -1)) * (1 if len(calls) < 60 else math.nan)

    every_round = Runtime(engine="local", device="cpu", checkpoint_seconds=0)
    with pytest.raises(WordgaussError, match="non-finite"):
        trained(dataset, tmp_path, every_round, energy="sours", dim=3, epochs=5)
    assert not list(tmp_path.glob("*.arrow")) and not (tmp_path / "model.json").exists()
    [table] = tmp_path.glob("checkpoints/state-*/table.0")
    assert np.isfinite(np.fromfile(table, np.float32)).all()


def test_a_finished_model_gives_way_only_to_overwrite(cli, refusal, dataset, tmp_path):
    command = (
        "train",
        dataset,
        "--out",
        tmp_path,
        "--engine",
        "local",
        "--dim",
        13,
        "--device",
        "cpu",
    )
    cli(*command)
    written = (tmp_path / "embeddings.arrow").stat().st_mtime_ns
    cli(*command, "--threads", 1)
    assert "--epochs was 30, now 2" in refusal(*command, "--epochs", 2)
    assert (tmp_path / "embeddings.arrow").stat().st_mtime_ns == written
    cli(*command, "--epochs", 2, "--overwrite")
    assert "--epochs 2" in cli("info", tmp_path)


def test_torchs_threads_do_not_spin_between_operations(tmp_path):
    """libgomp says how long its threads spin, as torch loads it."""
    if sys.platform != "linux":
        pytest.skip("torch brings libgomp only on Linux")
    program = """
import os, sys
del os.environ["OMP_WAIT_POLICY"]
from wordgauss import Runtime, TrainSettings
from wordgauss.training import train

def stop(event):
    if event["epoch"]:
        print(sys.modules["torch"].get_num_threads())
        sys.exit()

settings = TrainSettings(covariance="full", dim=2, epochs=1)
train(sys.argv[1], sys.argv[2], settings, Runtime(engine="local", threads=3), callback=stop)
"""
    done = run(
        sys.executable, "-c", program, STORED_DATASET, tmp_path, env={"OMP_DISPLAY_ENV": "verbose"}
    )
    assert set(re.findall(r"GOMP_SPINCOUNT = '(\w+)'", done.stderr)) == {"0"}
    assert done.stdout.split() == ["3"]
