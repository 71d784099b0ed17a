"""Beside Spark's own Word2Vec on local[2]; preparing from Ray Data; and the daily job."""

import gzip
import os
import resource
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import ON_CPUS, THREADS, Bench, command, header, row

import wordgauss
from wordgauss.formats.model_files import embedding_table
from wordgauss.pipeline import prepare
from wordgauss.system.progress import Reporter

ROWS, ROW_WORDS = 1_000_000, 17


def _timed(call: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return call(), time.perf_counter() - started


def _session() -> Any:
    """With Spark's defaults, and the memory that its Word2Vec needs."""
    from pyspark.sql import SparkSession

    os.environ["PYSPARK_PYTHON"] = sys.executable
    builder = SparkSession.builder.master(f"local[{THREADS}]").config("spark.driver.memory", "6g")
    return builder.config("spark.ui.enabled", False).getOrCreate()


def _stages(**params: Any) -> dict[str, Any]:
    from pyspark.ml.feature import Word2Vec

    from wordgauss.integrations.spark import WordGauss

    params |= {"inputCol": "words", "outputCol": "features", "numPartitions": THREADS, "seed": 0}
    return {"WordGauss": WordGauss(**params), "Spark's Word2Vec": Word2Vec(**params)}


def _as_points(fitted: Any) -> wordgauss.Model:
    words, vectors = zip(*fitted.getVectors().collect(), strict=True)
    table = pa.table({"word": words, "count": np.ones(len(words), np.int64)})
    means = np.array([vector.toArray() for vector in vectors])[:, None]
    return wordgauss.Model(embedding_table(table, {"means": means}, {"tokenizer": "unicode"}))


def _lines_as_parquet(bench: Bench) -> str:
    folder, lines = bench.fresh("lines"), bench.text.decode().splitlines()
    for number, some in enumerate(np.array_split(np.array(lines, object), 4)):
        pq.write_table(pa.table({"text": some}), folder / f"{number}.parquet")
    return str(folder)


def fit_and_transform(bench: Bench) -> None:
    """The rows to transform are the same text, cut short."""
    session = _session()
    text = session.read.parquet(_lines_as_parquet(bench)).selectExpr("split(text, ' ') words")
    tokens, short = bench.text.decode().split()[: ROWS * ROW_WORDS], bench.fresh("rows") / "a"
    offsets = np.arange(len(tokens) // ROW_WORDS + 1, dtype=np.int32) * ROW_WORDS
    lists = pa.ListArray.from_arrays(offsets, pa.array(tokens))
    pq.write_table(pa.table({"words": lists}), short, row_group_size=2**16)
    rows, count = session.read.parquet(str(short)), len(lists)
    header("", "fit, s", "mean score", f"transform of {count:,} rows, s", "the driver's rise, MB")
    for name, stage in _stages(vectorSize=100, windowSize=5, minCount=5, maxIter=1).items():
        fitted, seconds = _timed(lambda stage=stage: stage.fit(text))
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        writer = fitted.transform(rows).write.format("noop").mode("overwrite")
        transforming = np.median([_timed(writer.save)[1] for _ in range(3)])
        rise = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) // 1000
        row(name, seconds, bench.score(_as_points(fitted)), transforming, rise)
    session.stop()


def classification(bench: Bench) -> None:
    """Five folds of LISTS/../small/subjectivity.tsv.gz, with five epochs each."""
    from pyspark.ml import Pipeline
    from pyspark.ml.classification import LogisticRegression

    file = bench.lists.parent / "small" / "subjectivity.tsv.gz"
    cells = [line.split("\t") for line in gzip.decompress(file.read_bytes()).decode().splitlines()]
    rows = [(n % 5, float(a == cells[0][0]), b.split()) for n, (a, b) in enumerate(cells)]
    session = _session()
    frame = session.createDataFrame(rows, "fold int, label double, words array<string>").cache()
    header("", "accuracy, %")
    for name, stage in _stages(vectorSize=100, maxIter=5).items():
        pipeline, right = Pipeline(stages=[stage, LogisticRegression()]), 0
        for fold in range(5):
            fitted = pipeline.fit(frame.where(f"fold != {fold}"))
            right += (
                fitted.transform(frame.where(f"fold = {fold}")).where("label = prediction").count()
            )
        row(name, 100 * right / len(rows))
    session.stop()


def ray_data(bench: Bench) -> None:
    """Each engine's start counts."""
    from wordgauss.training.engines.ray.connection import ray_cluster

    lines = _lines_as_parquet(bench)

    def on_ray() -> Any:
        with ray_cluster(wordgauss.Runtime(), Reporter()):
            import ray.data

            return prepare(ray.data.read_parquet(lines), bench.fresh("on-ray"))

    ours, on_ray_seconds = _timed(on_ray)
    theirs, seconds = _timed(lambda: prepare(lines, bench.fresh("on-spark"), engine="spark"))
    header("prepare", "s")
    row("from Ray Data", on_ray_seconds)
    row("on Spark", seconds)
    print(f"\nthe same samples: {ours.shards('samples') == theirs.shards('samples')}")


def daily_job(bench: Bench) -> None:
    """The corpus's last file is the new text."""
    *earlier, new = sorted(bench.corpus.glob("*.gz"))
    command("run", *earlier, "--out", old := bench.fresh("yesterday"), *ON_CPUS)
    before = wordgauss.load(old)
    header("", "s", "mean score", "cosine with yesterday's, over 10,000 words")
    row("yesterday's model", "", bench.score(before), "")
    for flag, files in (("--init-from", [new]), ("--align-to", [*earlier, new])):
        cost = command("run", *files, "--out", out := bench.fresh("today"), flag, old, *ON_CPUS)
        model, words = wordgauss.load(out), before.index_to_key[:10_000]
        a, b = (np.array([m.get_vector(word, True) for word in words]) for m in (before, model))
        row(f"`{flag}`", cost.seconds, bench.score(model), f"{np.vecdot(a, b).mean():.2f}")
