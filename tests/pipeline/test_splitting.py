"""One large file is shared among tasks, or is named as a hold-up."""

import bz2
import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import manifest, part, topic_lines

from wordgauss import PrepareSettings
from wordgauss.pipeline import corpus, prepare

pytestmark = pytest.mark.slow
TEXT = "".join(json.dumps({"text": line}) + "\n" for line in topic_lines()).encode()


def parquet(rows_in_a_group):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table({"text": topic_lines()}), sink, row_group_size=rows_in_a_group)
    return sink.getvalue().to_pybytes()


def streams(size):
    return b"".join(bz2.compress(TEXT[at : at + size]) for at in range(0, len(TEXT), size))


@pytest.mark.parametrize(
    ("name", "content", "task_bytes"),
    [
        ("a.jsonl", TEXT, 30_000),
        ("a.parquet", parquet(100), 30_000),
        ("a.jsonl.bz2", streams(7000), 10_000),
    ],
    ids=["json-lines", "parquet", "bzip2"],
)
def test_one_file_is_many_tasks_and_the_same_tables(
    spark, dataset, tmp_path, monkeypatch, capsys, name, content, task_bytes
):
    monkeypatch.setattr(corpus, "TASK_BYTES", task_bytes)
    (tmp_path / name).write_bytes(content)
    prepare(tmp_path / name, tmp_path / "out", PrepareSettings(subsample=0))
    assert len(manifest(tmp_path / "out")["shards"]["tokens"]) >= 3
    for table in ("vocab", "tokens", "cooccurrence", "samples"):
        assert part(tmp_path / "out", table) == part(dataset, table)
    assert "warning" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("a.jsonl.gz", gzip.compress(TEXT), "cut it into files"),
        ("a.json", b"[%s]" % TEXT.strip().replace(b"\n", b","), "one JSON document"),
        ("a.parquet", parquet(10**6), "row_group_size"),
    ],
    ids=["gzip", "json-array", "parquet"],
)
def test_a_file_that_cannot_be_split_is_named(
    spark, tmp_path, monkeypatch, capsys, name, content, advice
):
    monkeypatch.setattr(corpus, "TASK_BYTES", 9000)
    (tmp_path / name).write_bytes(content)
    prepare(tmp_path / name, tmp_path / "out", until="tokenize")
    [warning] = [line for line in capsys.readouterr().err.splitlines() if "warning" in line]
    assert name in warning and "hold the job up" in warning and advice in warning

    for copy in range(3):  # with a file for every core, none holds the others up
        (tmp_path / f"{copy}{name}").write_bytes(content)
    found = corpus.find_corpus([f"{tmp_path}/*{name}"], [])
    assert not list(corpus.holdups(found, PrepareSettings(), 4))
