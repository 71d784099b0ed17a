"""The fitted stage."""

import uuid
from functools import cache, partial
from math import ceil
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark import ml
from pyspark.ml.functions import array_to_vector
from pyspark.ml.linalg import Vector, VectorUDT
from pyspark.ml.util import MLReadable, MLWritable
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.types import ArrayType, IntegralType, StringType

from wordgauss.errors import WordgaussError
from wordgauss.formats.model_files import write_embeddings
from wordgauss.integrations.spark import tasks
from wordgauss.integrations.spark.params import WordGaussParams
from wordgauss.integrations.spark.storing import ModelReader, StageWriter
from wordgauss.pipeline.engines.spark.shipping import served_folder, ship
from wordgauss.query.model import Model, as_model
from wordgauss.query.texts import Weighting
from wordgauss.storage.locations import Location, PathLike

_MOST_TASKS = 256  # for a table of all words; not tuned


def has_tokens(frame: DataFrame, column: str) -> bool:
    """Whether the column holds lists, and not running text."""
    kind = frame.select(column).schema[0].dataType
    if isinstance(kind, ArrayType) and isinstance(kind.elementType, StringType | IntegralType):
        return True
    if not isinstance(kind, StringType):
        raise WordgaussError(
            f"the column {column} holds {kind.simpleString()}; it must hold text, "
            "or arrays of strings or whole numbers"
        )
    return False


def _averaged(texts: Column, name: str, are_tokens: bool, weights: Weighting) -> Column:
    """Each text's mean vector, by the model that was shipped as `name`.

    Before Spark 4.1 a UDF must go through pandas, which makes an object of each number, and cannot
    return vectors.
    """

    def in_arrow(texts: pa.Array) -> pa.Array:
        return tasks.dense_vectors(tasks.averages(tasks.shipped(name), texts, are_tokens, weights))

    def in_pandas(texts: pd.Series) -> pd.Series:
        cells = pa.array(texts, pa.large_string(), from_pandas=True)
        return pd.Series(list(tasks.averages(tasks.shipped(name), cells, are_tokens, weights)))

    functions: Any = sql
    if hasattr(functions, "arrow_udf"):
        return functions.arrow_udf(in_arrow, VectorUDT())(texts)
    return array_to_vector(functions.pandas_udf(in_pandas, "array<float>")(texts))


def _row_by_row(frame: DataFrame, size: Column) -> DataFrame:
    """All of the frame, through a filter that keeps every row. `size` is that of any column.

    Spark would hand a file's columns straight to a UDF, by a path that fails on any vector column.
    """
    return frame.where(sql.coalesce(size, sql.lit(0)) >= -1)


def _written(model: Model) -> Path:
    """Write the model's table where Spark can serve it to the executors."""
    file = served_folder() / f"wordgauss-{uuid.uuid4().hex}.arrow"
    write_embeddings(Location.of(file), model.to_arrow())
    return file


class WordGaussModel(ml.Model, WordGaussParams, MLReadable, MLWritable):
    """A stage that gives each row the mean of its words' vectors, as Word2VecModel does.

    It has that class's methods, and more. `transform` raises WordgaussError if the input column
    holds neither text nor tokens, or if the output column exists.

    Args:
        model: A model that was trained elsewhere, or its path.

    Attributes:
        wordgauss: The model itself, for every other question.
    """

    def __init__(self, model: Model | PathLike | None = None) -> None:
        super().__init__()
        if model is not None:
            self.holding(as_model(model))
            self._setDefault(vectorSize=self.wordgauss.vector_size)

    def holding(self, model: Model) -> Self:
        """Give the stage its model, and return the stage."""
        self.wordgauss = model
        self._file = cache(partial(_written, model))  # written on first use; copies share it
        return self

    def _shipped(self, session: SparkSession) -> str:
        """Send the model to the executors, once, and return the name that they find it by."""
        file = self._file()
        ship(session, file)
        return file.name

    def _transform(self, dataset: DataFrame) -> DataFrame:
        source = self.getInputCol()
        target = self.getOutputCol()
        if target in dataset.columns:
            raise WordgaussError(f"the column {target} already exists")
        are_tokens = has_tokens(dataset, source)
        text = sql.col(source)
        rows = _row_by_row(dataset, sql.size(text) if are_tokens else sql.octet_length(text))
        if are_tokens:
            text = sql.array_join(text.cast("array<string>"), tasks.SEPARATOR)

        name = self._shipped(dataset.sparkSession)
        vector = _averaged(text, name, are_tokens, self.getOrDefault("weights"))
        size = {"ml_attr": {"num_attrs": self.wordgauss.vector_size}}
        return rows.select("*", vector.alias(target, metadata=size))

    def _of_all_words(
        self, answer: tasks.Answer, schema: str, session: SparkSession | None = None
    ) -> DataFrame:
        """Have the executors `answer` for every word, a block at a time."""
        session = session or SparkSession.active()
        word_count = len(self.wordgauss)
        task_count = min(ceil(word_count / tasks.BLOCK_WORDS), _MOST_TASKS)
        block_starts = session.range(0, word_count, tasks.BLOCK_WORDS, task_count)
        work = partial(tasks.by_blocks, self._shipped(session), answer)
        return block_starts.mapInArrow(work, schema)

    def vectors_as_arrays(self, session: SparkSession | None = None) -> DataFrame:
        """`getVectors` with plain arrays of floats, as a saved stage holds them."""
        found = self._of_all_words(tasks.vectors, tasks.VECTORS, session)
        return found.withColumnRenamed("values", "vector")

    def getVectors(self) -> DataFrame:
        """List every word's vector.

        Returns:
            The columns `word` and `vector`.
        """
        return self.vectors_as_arrays().withColumn("vector", array_to_vector(sql.col("vector")))

    def getDistributions(self) -> DataFrame:
        """List what the model knows of every word.

        Returns:
            The columns `word`, `count`, `vector`, `breadth`, `ambiguity` and `senses`. That last
            has each sense's `weight`, `breadth` and `mean`, the commonest first.

        Raises:
            WordgaussError: The model's words are points.
        """
        self.wordgauss.distributions.breadths(0)  # points are refused here, and not in a task
        found = self._of_all_words(tasks.distributions, tasks.DISTRIBUTIONS)
        with_vectors = found.withColumn("values", array_to_vector(sql.col("values")))
        return with_vectors.withColumnRenamed("values", "vector")

    def findAllSynonyms(self, num: int) -> DataFrame:
        """Find the nearest words to every word, on the executors.

        Args:
            num: How many each word gets.

        Returns:
            The columns `word`, `synonym` and `similarity`, which is a cosine.
        """
        return self._of_all_words(partial(tasks.synonyms, num), tasks.SYNONYMS)

    def findSynonymsArray(self, word: Any, num: int) -> list[tuple[str, float]]:
        """Find the nearest words to one word or vector.

        Args:
            word: A word, which is not its own answer; or a vector, Spark's or any other.
            num: How many to find.

        Returns:
            A list of (word, cosine), the nearest first.

        Raises:
            UnknownWordError: The model lacks the word.
            WordgaussError: The vector has another size.
        """
        if isinstance(word, str | int | np.integer):
            return self.wordgauss.most_similar([word], topn=num)
        vector = np.asarray(word.toArray() if isinstance(word, Vector) else word, float)
        size = self.wordgauss.vector_size
        if vector.shape != (size,):
            raise WordgaussError(f"the vector has the shape {vector.shape}, not ({size},)")
        return self.wordgauss.most_similar([vector], topn=num)

    def findSynonyms(self, word: Any, num: int) -> DataFrame:
        """`findSynonymsArray`, with its arguments and errors, as a DataFrame.

        Returns:
            The columns `word` and `similarity`.
        """
        found = self.findSynonymsArray(word, num)
        return SparkSession.active().createDataFrame(found, "word string, similarity double")

    def write(self) -> StageWriter:
        return StageWriter(self)

    @classmethod
    def read(cls) -> ModelReader:
        return ModelReader(cls)
