"""Inside other frameworks: the Spark ML stage beside Spark's Word2Vec, and Ray Data as a corpus."""

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import THREADS, Bench, as_model, header, row, timed

import wordgauss
from wordgauss.formats.dataset import Dataset
from wordgauss.formats.model_files import with_metadata
from wordgauss.pipeline import prepare
from wordgauss.system.progress import Reporter

ROWS = 1_000_000  # to transform
ROW_WORDS = 17  # so that they take up the corpus
DIM = 100
FOLDS = 5


def _session() -> Any:
    """A local session with Spark's defaults, and the memory that its Word2Vec needs."""
    from pyspark.sql import SparkSession

    os.environ["PYSPARK_PYTHON"] = sys.executable
    builder = SparkSession.builder.master(f"local[{THREADS}]").config("spark.driver.memory", "6g")
    return builder.config("spark.ui.enabled", False).getOrCreate()


def _stages(**params: Any) -> dict[str, Any]:
    from pyspark.ml.feature import Word2Vec

    from wordgauss.integrations.spark import WordGauss

    params |= {"inputCol": "words", "outputCol": "features", "numPartitions": THREADS, "seed": 0}
    return {"WordGauss": WordGauss(**params), "Spark's Word2Vec": Word2Vec(**params)}


def _vectors_of(fitted: Any) -> wordgauss.Model:
    words, vectors = zip(*fitted.getVectors().collect(), strict=True)
    counts = np.ones(len(words), np.int64)
    return as_model(words, counts, np.array([vector.toArray() for vector in vectors]))


def _lines_as_parquet(bench: Bench) -> str:
    folder = bench.fresh("lines")
    lines = np.array(bench.text.decode().splitlines(), object)
    for number, part in enumerate(np.array_split(lines, 4)):
        pq.write_table(pa.table({"text": part}), folder / f"{number}.parquet")
    return str(folder)


def _write_short_rows(bench: Bench, file: Path) -> int:
    """Write the corpus cut into lists of ROW_WORDS words, and return how many there are."""
    tokens = bench.text.decode().split()[: ROWS * ROW_WORDS]
    offsets = np.arange(len(tokens) // ROW_WORDS + 1, dtype=np.int32) * ROW_WORDS
    lists = pa.ListArray.from_arrays(offsets, pa.array(tokens))
    pq.write_table(pa.table({"words": lists}), file, row_group_size=2**16)
    return len(lists)


def spark_stage(bench: Bench) -> None:
    """One epoch of fit."""
    session = _session()
    text = session.read.parquet(_lines_as_parquet(bench)).selectExpr("split(text, ' ') words")
    header("", "fit, s", "mean score")
    for name, stage in _stages(vectorSize=DIM, windowSize=5, minCount=5, maxIter=1).items():
        fitted, seconds = timed(stage.fit, text)
        row(name, seconds, bench.score(_vectors_of(fitted)))
    session.stop()


def spark_transform(bench: Bench) -> None:
    """The corpus in short rows. The vectors are Word2Vec's random start, so nothing is trained."""
    from wordgauss.integrations.spark import WordGaussModel

    session = _session()
    file = bench.fresh("rows") / "rows.parquet"
    count = _write_short_rows(bench, file)
    rows = session.read.parquet(str(file))
    words = Dataset.open(bench.dataset).vocabulary()["word"].to_pylist()
    untrained = _stages(vectorSize=DIM, minCount=1, maxIter=0)["Spark's Word2Vec"]
    theirs = untrained.fit(session.createDataFrame([(words,)], "words array<string>"))
    table = with_metadata(_vectors_of(theirs).to_arrow(), tokenizer="none")  # as fit on tokens
    ours = WordGaussModel(wordgauss.Model(table)).setInputCol("words").setOutputCol("features")

    writers = [one.transform(rows).write.format("noop").mode("overwrite") for one in (ours, theirs)]
    _warming_up, *turns = [
        [timed(writer.save)[1] for writer in writers] for _ in range(1 + bench.rounds)
    ]
    our_seconds, their_seconds = np.median(turns, axis=0)
    header("rows", "WordGauss, s", "Spark's Word2Vec, s", "ours / Spark's")
    row(f"{count:,}", our_seconds, their_seconds, f"{our_seconds / their_seconds:.2f}")
    session.stop()


def spark_classifier(bench: Bench) -> None:
    """Cross-validated accuracy on the film sentences, with five epochs in each fold."""
    from pyspark.ml import Pipeline
    from pyspark.ml.classification import LogisticRegression

    labels, texts = bench.film_sentences()
    rows = [
        (number % FOLDS, float(label == labels[0]), text.split())
        for number, (label, text) in enumerate(zip(labels, texts, strict=True))
    ]
    session = _session()
    frame = session.createDataFrame(rows, "fold int, label double, words array<string>").cache()
    header("", "accuracy, %")
    for name, stage in _stages(vectorSize=100, maxIter=5).items():
        pipeline = Pipeline(stages=[stage, LogisticRegression()])
        right = 0
        for fold in range(FOLDS):
            fitted = pipeline.fit(frame.where(f"fold != {fold}"))
            predicted = fitted.transform(frame.where(f"fold = {fold}"))
            right += predicted.where("label = prediction").count()
        row(name, 100 * right / len(rows))
    session.stop()


def ray_data(bench: Bench) -> None:
    """prepare of the same Parquet files on each engine. The engine's start counts."""
    from wordgauss.training.engines.ray.connection import ray_cluster

    lines = _lines_as_parquet(bench)

    def on_ray() -> Dataset:
        with ray_cluster(wordgauss.Runtime(), Reporter()):
            import ray.data

            return prepare(ray.data.read_parquet(lines), bench.fresh("on-ray"))

    def on_spark() -> Dataset:
        return prepare(lines, bench.fresh("on-spark"), engine="spark")

    from_ray, ray_seconds = timed(on_ray)
    from_spark, spark_seconds = timed(on_spark)
    header("prepare", "s")
    row("from Ray Data", ray_seconds)
    row("on Spark", spark_seconds)
    print(f"\nthe same samples: {from_ray.shards('samples') == from_spark.shards('samples')}")
