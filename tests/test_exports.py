import bz2
import gzip
import lzma
import os
from concurrent.futures import ThreadPoolExecutor

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from gensim.models import KeyedVectors
from support import ROOT, random_model, stored

from wordgauss import WordgaussError, evaluate, explore, export, load, plot

MIXTURE = ROOT / "tests" / "stored" / "version-1-senses" / "model"
WORDS = ["river", "猫", "=SUM(A1)", '"open', "<b>", "c#0", "c", "-1", "@x"]


@pytest.mark.parametrize("format", ["word2vec", "word2vec-binary"])
def test_gensim_loads_the_same_neighbours(tmp_path, format):
    model = random_model(WORDS, tokenizer="whitespace")
    export(model, format, tmp_path / "out")
    vectors = KeyedVectors.load_word2vec_format(tmp_path / "out", binary="binary" in format)
    np.testing.assert_array_equal(vectors.vectors, model.vectors)
    assert [w for w, _ in vectors.most_similar("猫")] == [w for w, _ in model.most_similar("猫")]


@pytest.mark.parametrize("format", ["word2vec", "word2vec-binary"])
def test_a_mixture_has_a_plain_key_a_word_or_a_key_for_each_real_sense(cli, tmp_path, format):
    def exported(*flags):
        cli("export", MIXTURE, "--format", format, "--out", tmp_path / "out", *flags)
        return KeyedVectors.load_word2vec_format(tmp_path / "out", binary="binary" in format)

    model = load(MIXTURE)
    plain = exported()
    assert plain.index_to_key == model.index_to_key
    np.testing.assert_array_equal(plain.vectors, [model[word] for word in model])

    senses = exported("--senses")
    listed = {f"{word}#{sense.component}" for word in model for sense in model.senses(word, 0)}
    assert set(senses.index_to_key) == listed and "rivera#1" not in listed
    np.testing.assert_array_equal(senses[[f"seal#{k}" for k in range(4)]], model.density("seal")[0])


def test_the_projector_labels_each_sense(tmp_path):
    model = random_model(["c", "c#0"], components=2, tokenizer="whitespace")
    export(model, "projector", tmp_path, senses=True)
    labels = pd.read_csv(tmp_path / "metadata.tsv", sep="\t").word.tolist()
    assert labels == ["c#0", "c#1", "c#0#0", "c#0#1"]
    vectors = np.loadtxt(tmp_path / "vectors.tsv", np.float32)
    np.testing.assert_array_equal(vectors[2:], model.density("c#0").means)


def test_spark_duckdb_and_pandas_read_the_tables(spark, tmp_path):
    from pyspark.sql import SparkSession

    model, file = random_model(WORDS, components=2), str(tmp_path / "out.parquet")
    export(model, "parquet", file)
    found = [
        SparkSession(spark).read.parquet(file).first().covariances,
        duckdb.execute("select covariances from read_parquet(?)", [file]).fetchone()[0],
        list(pd.read_parquet(file).covariances[0]),
        list(pd.read_feather(stored(model, tmp_path)).covariances[0]),
    ]
    for covariances in found:
        np.testing.assert_array_equal(covariances, model.density("river").covariances)


def test_projector_files_hold_no_formula(tmp_path):
    model = random_model(WORDS, tokenizer="whitespace")
    export(model, "projector", tmp_path)
    labels = pd.read_csv(tmp_path / "metadata.tsv", sep="\t").word.tolist()
    assert labels == ["river", "猫", "'=SUM(A1)", "'\"open", "<b>", "c#0", "c", "'-1", "'@x"]
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "vectors.tsv", np.float32), model.vectors)


def test_an_export_cannot_replace_the_model(tmp_path):
    file = stored(random_model(), tmp_path)
    with pytest.raises(WordgaussError, match="part of a model"):
        export(load(file), "parquet", file)


@pytest.mark.slow
@pytest.mark.parametrize("format", ["parquet", "word2vec", "word2vec-binary"])
@pytest.mark.parametrize("name", ["a.txt", "a.txt.gz", "a.parquet", "other-export"])
def test_a_file_that_holds_something_else_needs_overwrite(cli, refusal, tmp_path, format, name):
    model, file = random_model(WORDS), tmp_path / name
    text = b"12 3\nangry men and 3 more, who were not angry at all\n"
    file.write_bytes(gzip.compress(text) if name.endswith("gz") else text)
    if name == "a.parquet":
        pd.DataFrame({"text": ["a corpus"]}).to_parquet(file)
    if name == "other-export":
        other = "word2vec-binary" if format == "word2vec" else "word2vec"
        export(model, other, file, overwrite=True)
    before, command = file.read_bytes(), ("export", stored(model, tmp_path), "--format", format)
    assert "--overwrite" in refusal(*command, "--out", file) and file.read_bytes() == before
    cli(*command, "--out", file, "--overwrite")
    written = file.read_bytes()
    export(random_model(WORDS, seed=1), format, file)  # now in that format
    assert len({before, written, file.read_bytes()}) == 3
    file.write_bytes(b"")
    cli(*command, "--out", file)
    assert file.read_bytes() == written


def test_the_projector_and_plots_spare_other_files_too(refusal, tmp_path):
    model = stored(random_model(), tmp_path)
    for name in ("metadata.tsv", "index.html"):
        (tmp_path / name).write_text("mine")
    assert "--overwrite" in refusal("export", model, "--format", "projector", "--out", tmp_path)
    assert "--overwrite" in refusal("plot", model, "w1", "--out", tmp_path / "index.html")
    for words in (["w1"], ["w1", "w2"]):
        plot(load(model), words, tmp_path / "plot.html")
    assert "w2" in (tmp_path / "plot.html").read_text("utf-8")


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_the_suffix_compresses(tmp_path, suffix):
    model = random_model(WORDS)
    for name in ("v.vec", f"v.vec.{suffix}", f"v.vec.{suffix}"):
        export(model, "word2vec", tmp_path / name)
    unpack = {"gz": gzip.open, "bz2": bz2.open, "xz": lzma.open, "zst": pa.input_stream}[suffix]
    with unpack(tmp_path / name) as file:
        assert file.read() == (tmp_path / "v.vec").read_bytes()


@pytest.mark.parametrize("format", ["parquet", "word2vec"])
def test_pipes_and_links_are_written_through(tmp_path, format):
    model = random_model(WORDS)
    export(model, format, tmp_path / "plain")
    os.mkfifo(tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        piped = pool.submit((tmp_path / "pipe").read_bytes)
        export(model, format, tmp_path / "pipe")
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    export(model, format, tmp_path / "link")
    assert piped.result() == (tmp_path / "real").read_bytes() == (tmp_path / "plain").read_bytes()
    assert (tmp_path / "pipe").is_fifo() and (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("format", "said", "stored_as"),
    [
        ("parquet", "were kept", b"olive oil"),
        ("word2vec", "became underscores", b"\nolive_oil "),
        ("word2vec-binary", "became underscores", b"\nolive_oil "),
        ("projector", "became underscores", b"\nolive_oil\t"),
    ],
)
def test_every_export_says_what_it_did_with_a_space(tmp_path, format, said, stored_as):
    with pytest.warns(UserWarning, match=f"spaces {said} in 1 word.*olive oil") as warned:
        export(random_model(["olive oil", "basil"], tokenizer="none"), format, tmp_path / "out")
    file = tmp_path / "out" / "metadata.tsv" if format == "projector" else tmp_path / "out"
    assert len(warned) == 1 and stored_as in file.read_bytes()


def test_words_that_underscores_would_merge_are_refused(tmp_path):
    with pytest.raises(WordgaussError, match="2 words are 'a_b'"):
        export(random_model(["a b", "a_b"], tokenizer="none"), "word2vec", tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_models_path_is_taken_for_the_model_or_told_how_to_load(tmp_path):
    a, b, c = load(MIXTURE).index_to_key[:3]
    for name, model in (("loaded", load(MIXTURE)), ("path", MIXTURE)):
        plot(model, [a, b], tmp_path / f"plot-{name}.html")
        explore(model, tmp_path / f"page-{name}.html", max_words=20)
    for kind in ("plot", "page"):
        pages = {file.read_bytes() for file in tmp_path.glob(f"{kind}-*")}
        assert len(pages) == 1

    (tmp_path / "pairs.tsv").write_text(f"{a}\t{b}\t1.5\n{a}\t{c}\t2.5\n{b}\t{c}\t9.5\n")
    assert evaluate(MIXTURE, tmp_path / "pairs.tsv")["covered"] == 3
    with pytest.raises(WordgaussError, match="wordgauss.load"):
        export(MIXTURE, "word2vec", tmp_path / "out")
