"""Tell other frameworks' objects by their classes' names, without importing those frameworks."""

from typing import Literal

from wordgauss.errors import WordgaussError

Kind = Literal["Spark DataFrame", "Spark RDD", "Spark vector", "Ray dataset"]

_KINDS: dict[tuple[str, str], Kind] = {
    ("pyspark", "DataFrame"): "Spark DataFrame",
    ("pyspark", "Column"): "Spark DataFrame",
    ("pyspark", "RDD"): "Spark RDD",
    ("pyspark", "Vector"): "Spark vector",
    ("ray", "Dataset"): "Ray dataset",
}
_STAGE = "wordgauss.integrations.spark"
_FOR_LEARNING = {
    "Spark DataFrame": f"call {_STAGE}.WordGauss().fit, or wordgauss.pipeline.prepare_dataframe",
    "Spark RDD": "make it a DataFrame, and call wordgauss.pipeline.prepare_dataframe",
    "Ray dataset": "call wordgauss.fit, or wordgauss.pipeline.prepare",
}
_FOR_ASKING = {
    "Spark DataFrame": f"call {_STAGE}.WordGaussModel(model).transform",
    "Spark RDD": f"make it a DataFrame, and call {_STAGE}.WordGaussModel(model).transform",
    "Spark vector": "pass its toArray(), or call WordGaussModel's findSynonyms",
    "Ray dataset": "call model.embed inside its map_batches",
}


def kind_of(given: object) -> Kind | None:
    names = ((kind.__module__.partition(".")[0], kind.__name__) for kind in type(given).__mro__)
    return next((_KINDS[name] for name in names if name in _KINDS), None)


def refuse_as_corpus(given: object) -> None:
    if (kind := kind_of(given)) in _FOR_LEARNING:
        raise WordgaussError(f"for a {kind}, {_FOR_LEARNING[str(kind)]}")


def refuse_as_question(given: object) -> None:
    if kind := kind_of(given):
        raise WordgaussError(f"for a {kind}, {_FOR_ASKING[kind]}")
