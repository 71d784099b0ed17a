"""The Spark ML stage, on the installed Spark. test_other_sparks.py runs this file on others."""

import os
import shutil

import numpy as np
import pytest
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.evaluation import MulticlassClassificationEvaluator
from pyspark.ml.feature import Word2Vec, Word2VecModel
from pyspark.ml.linalg import Vectors
from pyspark.ml.tuning import CrossValidator, ParamGridBuilder
from pyspark.sql import SparkSession
from support import ROOT, TOPICS, part, random_model, topic_lines

import wordgauss
from wordgauss import PrepareSettings, WordgaussError
from wordgauss.formats.dataset import SCHEMAS
from wordgauss.integrations.spark import WordGauss, WordGaussModel
from wordgauss.pipeline import prepare, prepare_dataframe
from wordgauss.training import train

LINES = topic_lines(600)
FINISHED = ROOT / "tests" / "stored" / "version-1-finished"
# Tiny frames never repay generating Java for a query, or planning it twice.
QUICK_QUERIES = {
    "spark.sql.shuffle.partitions": 2,
    "spark.sql.codegen.wholeStage": False,
    "spark.sql.adaptive.enabled": False,
}

if "CONNECT_SERVER" in os.environ:

    @pytest.fixture(scope="module")
    def session():
        builder = SparkSession.builder.remote(os.environ["CONNECT_SERVER"])
        with builder.config(map=QUICK_QUERIES).getOrCreate() as session:
            yield session

else:

    @pytest.fixture(scope="module")
    def session(spark):
        assert spark.version.startswith(os.environ.get("SPARK_VERSION", "4."))
        return SparkSession.builder.config(map=QUICK_QUERIES).getOrCreate()


@pytest.fixture(scope="module")
def frame(session):
    rows = [(line.split(), float(TOPICS.index(line.replace("bank ", "")[:5]))) for line in LINES]
    return session.createDataFrame(rows, "words array<string>, label double").coalesce(2).cache()


def script(Estimator, Model, frame, folder):
    """Every public method. Gives what must not depend on the import."""
    stage = Estimator(vectorSize=7, seed=-42, inputCol="words").setParams(minCount=2, maxIter=2)
    stage.setVectorSize(13).setNumPartitions(2).setMinCount(3).setWindowSize(4).setMaxIter(3)
    stage.setMaxSentenceLength(50).setStepSize(0.1).setSeed(1).setInputCol("words")
    stage.setOutputCol("vector").write().overwrite().save(f"{folder}/stage")
    stage.write().overwrite().save(f"{folder}/stage")
    stage = Estimator.load(f"{folder}/stage").copy()
    stage.clear(stage.stepSize)  # over Connect, Word2Vec's own leaves it set
    stage.setStepSize(0.2)
    stage.fit(frame).save(f"{folder}/model")
    model = Model.load(f"{folder}/model").setInputCol("words").setOutputCol("features")
    getters = [name for name in dir(Word2Vec) if name.startswith("get")]
    getters = set(getters) - {"getOrDefault", "getParam", "getOutputCol"}
    near = model.findSynonymsArray("rivera", 3)
    vector = Vectors.dense([1.0] * 13)
    frames = [model.getVectors(), model.transform(frame)]
    frames += [model.findSynonyms("rivera", 3), model.findSynonyms(vector, 3)]
    return {
        "getters": {name: [getattr(one, name)() for one in (stage, model)] for name in getters},
        "state": (stage.isSet("stepSize"), stage.hasDefault("minCount"), stage.isDefined("seed")),
        "explained": all(name in stage.explainParams() for name in ("vectorSize", "stepSize")),
        "frames": [(one.dtypes, one.count()) for one in frames],
        "size": frames[1].schema["features"].metadata,
        "near": [(type(word), type(score), word[:5]) for word, score in near if word != "bank"][:2],
    }


def test_a_script_for_word2vec_runs_with_only_the_import_changed(frame, tmp_path):
    expected = script(Word2Vec, Word2VecModel, frame, tmp_path / "theirs")
    assert script(WordGauss, WordGaussModel, frame, tmp_path / "ours") == expected
    for ours, theirs in ((WordGauss, Word2Vec), (WordGaussModel, Word2VecModel)):
        assert {name for name in dir(theirs) if name[0] != "_"} <= set(dir(ours))
    stored = frame.sparkSession.read.parquet(f"{tmp_path}/ours/model/data")
    assert stored.dtypes == [("word", "string"), ("vector", "array<float>")]
    check_that_word2vecs_own_folders_load(frame, tmp_path / "theirs")


def check_that_word2vecs_own_folders_load(frame, folder):
    assert WordGauss.load(f"{folder}/stage").getWindowSize() == 4
    theirs = Word2VecModel.load(f"{folder}/model")
    ours = WordGaussModel.load(f"{folder}/model")
    assert (ours.uid, ours.getVectorSize()) == (theirs.uid, 13)
    tokens = [(["rivera", "Bank", "", "moneya"],)]  # as in Word2Vec, two are unknown
    frame = frame.sparkSession.createDataFrame(tokens, "words array<string>")
    expected, found = (model.transform(frame).head().vector for model in (theirs, ours))
    np.testing.assert_allclose(found, expected, atol=1e-6)
    assert wordgauss.load(folder / "model").to_arrow().equals(ours.wordgauss.to_arrow())


def test_a_dataframe_gives_the_tables_of_a_file(frame, tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_text("\n".join(LINES))
    prepare(tmp_path / "a.txt", tmp_path / "file", engine="local")
    monkeypatch.setattr("wordgauss.pipeline.stages.shuffle.MAX_DIRECT_PIECES", 7)  # some relays
    prepare_dataframe(frame, tmp_path / "frame", PrepareSettings(text_column="words"))
    for name in SCHEMAS:
        assert part(tmp_path / "frame", name).equals(part(tmp_path / "file", name))


def test_it_is_tuned_in_a_pipeline_that_is_saved_and_loaded(frame, tmp_path):
    words = WordGauss(inputCol="words", outputCol="features", vectorSize=13, maxIter=3)
    pipeline = Pipeline(stages=[words, LogisticRegression(maxIter=5)])
    judge = MulticlassClassificationEvaluator(metricName="accuracy")
    grid = ParamGridBuilder().addGrid(words.windowSize, [3]).build()
    search = CrossValidator(
        estimator=pipeline, estimatorParamMaps=grid, evaluator=judge, numFolds=2, parallelism=2
    )
    best = search.fit(frame).bestModel
    assert best.stages[0].wordgauss.record["dataset"]["settings"]["window"] == 3
    best.save(str(tmp_path / "pipeline"))
    loaded = PipelineModel.load(str(tmp_path / "pipeline"))
    assert loaded.stages[0].wordgauss.to_arrow().equals(best.stages[0].wordgauss.to_arrow())
    assert judge.evaluate(loaded.transform(frame)) > 0.99


def test_every_row_keeps_its_place(session):
    model = wordgauss.load(FINISHED)
    stage = WordGaussModel(FINISHED).setOutputCol("vector")
    texts = [["rivera", "zzz", "bank"], None, [], ["zzz"], ["rivera", None]]
    rows = [(n, text, text and " ".join(filter(None, text))) for n, text in enumerate(texts)]
    rows[2] = 2, [], ""
    frame = session.createDataFrame(rows, "n int, tokens array<string>, text string")
    expected = np.zeros((5, model.vector_size))
    expected[[0, 4]] = (model["rivera"] + model["bank"]) / 3, model["rivera"]
    for column in ("tokens", "text"):
        found = stage.setInputCol(column).transform(frame).collect()
        assert [row.n for row in found] == [0, 1, 2, 3, 4]
        np.testing.assert_allclose([row.vector.toArray() for row in found], expected, atol=1e-5)
        found = stage.copy().setWeights("sif").transform(frame).collect()
        weighted = model.embed(texts, weights="sif")
        np.testing.assert_allclose([row.vector.toArray() for row in found], weighted, atol=1e-5)
    with pytest.raises(WordgaussError, match="holds int"):
        stage.setInputCol("n").transform(frame)


def test_a_file_that_holds_vectors_gains_another_column_of_them(session, tmp_path):
    model = random_model()
    rows = [("w1", Vectors.dense(1, 2)), (None, Vectors.sparse(2, {1: 3}))]
    file = str(tmp_path / "rows")
    session.createDataFrame(rows, ["text", "old"]).coalesce(1).write.parquet(file)
    stage = WordGaussModel(model).setInputCol("text").setOutputCol("new")
    found = stage.transform(session.read.parquet(file)).collect()
    assert [(row.text, row.old) for row in found] == rows
    np.testing.assert_allclose([row.new for row in found], [model["w1"], np.zeros(6)], atol=1e-6)


def test_tokens_that_are_kept_as_given_are_averaged_too(session):
    model = random_model(tokenizer="none")
    rows = [(["w1", None, "W1", "w2"],), (None,), ([],), (["w3"],)]
    frame = session.createDataFrame(rows, "words array<string>").coalesce(1)
    found = WordGaussModel(model).setInputCol("words").setOutputCol("vector").transform(frame)
    expected = [(model["w1"] + model["w2"]) / 3, np.zeros(6), np.zeros(6), model["w3"]]
    np.testing.assert_allclose([row.vector for row in found.collect()], expected, atol=1e-6)


def test_a_pipeline_that_an_earlier_release_saved_loads(session):
    pipeline = PipelineModel.load(str(ROOT / "tests" / "stored" / "spark-pipeline"))
    frame = session.createDataFrame([(["rivera"],)], "words array<string>")
    found = pipeline.transform(frame).head().vector
    np.testing.assert_allclose(found, wordgauss.load(FINISHED)["rivera"], atol=1e-6)


def test_options_are_made_fit_to_save_before_a_folder_is_emptied(session, tmp_path):
    stage = WordGauss(options={"init_from": FINISHED, "negatives": np.int64(3)})
    stage.write().overwrite().save(str(tmp_path))
    loaded = WordGauss.load(str(tmp_path))
    assert loaded.getOptions() == {"init_from": str(FINISHED), "negatives": 3}
    with pytest.raises(WordgaussError, match="saved as JSON"):
        stage.setOptions({"init_from": object()})


def test_breadth_senses_and_all_neighbours_are_columns(session):
    model = wordgauss.load(FINISHED)
    stage = WordGaussModel(FINISHED)
    rows = {row.word: row for row in stage.getDistributions().collect()}
    assert list(rows) == model.index_to_key and len(rows["rivera"].senses) == 1
    bank = rows["bank"]
    senses = model.senses("bank")
    assert [(one.weight, one.breadth) for one in bank.senses] == [
        pytest.approx((one.weight, one.breadth)) for one in senses
    ]
    assert (bank.breadth, bank.ambiguity) == (model.breadth("bank"), model.ambiguity("bank"))
    found = [tuple(row) for row in stage.findAllSynonyms(2).collect()]
    assert found == [tuple(row.values()) for row in model.neighbors(list(model), 2).to_pylist()]


def test_a_missing_shared_folder_and_a_wrong_call_get_one_line(frame, tmp_path):
    with pytest.raises(WordgaussError, match="set workDir"):
        WordGauss(inputCol="words", rayAddress="auto").fit(frame)
    model = wordgauss.load(FINISHED)
    for call, advice in (
        (lambda: wordgauss.fit(frame), "WordGauss"),
        (lambda: prepare(frame, tmp_path), "prepare_dataframe"),
        (lambda: train(frame, tmp_path), "prepare_dataframe"),
        (lambda: model.embed(frame), "transform"),
        (lambda: model.most_similar(Vectors.dense([1.0])), "findSynonyms"),
        (lambda: model.most_similar([Vectors.dense([1.0])]), "toArray"),
    ):
        with pytest.raises(WordgaussError, match=advice):
            call()


def test_a_killed_jobs_leftovers_are_not_counted(session, frame, tmp_path):
    table = tmp_path / "table"
    frame.write.partitionBy("label").parquet(str(table))
    frame.write.parquet(str(table / "_temporary" / "0" / "task_0"))
    shutil.copy(next(table.glob("label=*/*.parquet")), table / "_common_metadata")
    counted = session.read.parquet(str(table)).selectExpr("explode(words) word").groupBy("word")
    prepare(f"file:{table}", tmp_path / "out", PrepareSettings(text_column="words"), engine="local")
    vocabulary = part(tmp_path / "out", "vocab").to_pydict()
    found = dict(zip(vocabulary["word"], vocabulary["count"], strict=True))
    assert found == dict(counted.count().where("count >= 5").collect())
