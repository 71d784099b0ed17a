import duckdb
import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors
from support import random_model, stored

from wordgauss import WordgaussError, export, load

WORDS = ["river", "猫", "=SUM(A1)", '"open', "<b>", "c#0", "c", "-1", "@x"]


@pytest.mark.parametrize("format", ["word2vec", "word2vec-binary"])
def test_gensim_loads_the_same_neighbours(tmp_path, format):
    model = random_model(WORDS, tokenizer="whitespace")
    export(model, format, tmp_path / "out")
    vectors = KeyedVectors.load_word2vec_format(tmp_path / "out", binary="binary" in format)
    np.testing.assert_array_equal(vectors.vectors, model.vectors)
    assert [w for w, _ in vectors.most_similar("猫")] == [w for w, _ in model.most_similar("猫")]


def test_a_mixtures_senses_become_separate_keys(tmp_path):
    model = random_model(WORDS, components=2, tokenizer="whitespace")
    export(model, "word2vec", tmp_path / "out")
    vectors = KeyedVectors.load_word2vec_format(tmp_path / "out")
    assert len(set(vectors.index_to_key)) == 2 * len(WORDS)
    np.testing.assert_array_equal(vectors[["c#0", "c#1"]], model.density("c").means)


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
