"""The Spark half: text to a dataset of Parquet shards."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wordgauss.pipeline.job import prepare, prepare_dataframe

__all__ = ["prepare", "prepare_dataframe"]


def __getattr__(name: str) -> Any:
    # Executors import the stages with only NumPy and pyarrow; the driver's libraries load here.
    if name in __all__:
        from wordgauss.pipeline import job

        return getattr(job, name)
    raise AttributeError(name)
