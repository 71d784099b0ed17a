"""Choose between Spark and this process."""

import os
import sys
from functools import partial

from wordgauss.errors import WordgaussError, require
from wordgauss.pipeline.engines.in_process import in_process
from wordgauss.pipeline.stages.contract import Engine
from wordgauss.settings import PrepareSettings
from wordgauss.system.environment import free_memory_bytes

MAX_TEXT_BYTES = 2 * 10**9  # tokenizing holds Python's lock, so more text is worth Spark's start

# Rough sizes. If too low, this process runs out of memory; if too high, cores stay idle.
_TEXT_BYTES_PER_TOKEN = 5  # a word and its space
_BYTES_PER_PAIR = 3  # in the largest shuffle, that of the co-occurrences; 2 or less is usual
_SHARE_AFTER_SUMS = 0.8  # of the windows' pairs, once a task has summed the equal ones
_SHARE_AFTER_SUBSAMPLING = 0.4  # the same, where frequent words are thinned too
_MAX_TASK_BYTES = 500 * 2**20  # the memory of one full task
_TASK_BYTES_PER_SHUFFLED = 25  # the memory of a task of a small corpus, against its shuffle
_USABLE_SHARE = 0.7  # of the free memory


def has_session() -> bool:
    """Whether the caller has started Spark."""
    if "pyspark" not in sys.modules:
        return False
    from wordgauss.pipeline.engines.spark.session import running_context

    return running_context() is not None


def spark(master: str | None) -> Engine:
    require("spark", "preparing on Spark")
    from wordgauss.pipeline.engines.spark.cluster import on_spark

    return partial(on_spark, master)


def threads_that_fit(text_bytes: int, settings: PrepareSettings, cores: int) -> int:
    """How many tasks, up to `cores`, fit in the free memory. One always runs."""
    pairs = text_bytes / _TEXT_BYTES_PER_TOKEN * 2 * settings.reach
    share = _SHARE_AFTER_SUMS if settings.subsample == 0 else _SHARE_AFTER_SUBSAMPLING
    shuffle_bytes = pairs * _BYTES_PER_PAIR * share
    task_bytes = min(_MAX_TASK_BYTES, _TASK_BYTES_PER_SHUFFLED * shuffle_bytes + 1)
    fitting = int(_USABLE_SHARE * free_memory_bytes() / task_bytes)
    return min(max(fitting, 1), cores)


def _is_spark_wanted(asked: str, master: str | None) -> bool:
    is_submitted = "PYSPARK_GATEWAY_PORT" in os.environ  # its --config may name train's engine
    if master or is_submitted:
        return True
    if asked == "auto":
        return has_session()
    return asked in ("ray", "spark")  # a job that trains on Ray prepares on Spark


def choose(
    asked: str, master: str | None, text_bytes: int, settings: PrepareSettings, cores: int
) -> tuple[Engine, str]:
    """The engine for the --engine that was `asked`, and a line that says why."""
    if asked not in ("auto", "local", "ray", "spark"):
        raise WordgaussError(f"--engine must be one of auto, local, spark, not {asked!r}")
    if _is_spark_wanted(asked, master):
        return spark(master), "preparing on Spark, as asked"

    text = f"about {text_bytes / 1e6:,.1f} MB of text"
    if asked == "auto" and text_bytes > MAX_TEXT_BYTES:
        return spark(None), f"preparing {text} on Spark; --engine local stays in this process"
    why = f"preparing {text} in this process"
    if asked == "auto":
        why += "; --engine spark uses Spark"
    return partial(in_process, threads_that_fit(text_bytes, settings, cores)), why
