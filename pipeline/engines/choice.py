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
# Rough sizes. If too low, this process runs out of memory; if too high, Spark starts early.
_TASK_BYTES = 500 * 2**20  # of memory
_BYTES_PER_TOKEN = 5  # of text


def has_session() -> bool:
    if "pyspark" not in sys.modules:
        return False
    from wordgauss.pipeline.engines.spark.session import running_context

    return running_context() is not None


def spark(master: str | None) -> Engine:
    require("spark", "preparing on Spark")
    from wordgauss.pipeline.engines.spark.cluster import on_spark

    return partial(on_spark, master)


def threads_that_fit(text_bytes: int, settings: PrepareSettings, cores: int) -> int:
    """Beside the largest shuffle: 8 bytes a pair, of which subsampling and sums remove some."""
    tokens = text_bytes / _BYTES_PER_TOKEN
    shuffle = tokens * 2 * settings.reach * 8 * (0.8 if settings.subsample == 0 else 0.4)
    task = min(_TASK_BYTES, 10 * shuffle + 1)
    return int(min(max((0.7 * free_memory_bytes() - shuffle) / task, 0), cores))


def choose(
    asked: str, master: str | None, text_bytes: int, settings: PrepareSettings, cores: int
) -> tuple[Engine, str]:
    """The engine, and a line that says why."""
    if asked not in ("auto", "local", "ray", "spark"):
        raise WordgaussError(f"--engine must be one of auto, local, spark, not {asked!r}")
    is_submitted = "PYSPARK_GATEWAY_PORT" in os.environ  # its --config may name train's engine
    if master or is_submitted or asked in ("ray", "spark") or (asked == "auto" and has_session()):
        return spark(master), "preparing on Spark, as asked"
    threads, size = (
        threads_that_fit(text_bytes, settings, cores),
        f"{text_bytes / 1e6:,.1f} MB",
    )
    if not threads:
        return spark(None), f"preparing on Spark: about {size} of text would not fit in free memory"
    if asked == "auto" and text_bytes > MAX_TEXT_BYTES:
        return spark(
            None
        ), f"preparing about {size} of text on Spark; --engine local stays in this process"
    hint = "; --engine spark uses Spark" * (asked == "auto")
    return partial(in_process, threads), f"preparing about {size} of text in this process{hint}"
