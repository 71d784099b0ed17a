"""Stage 1 for a DataFrame that the user brings."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame

from wordgauss.pipeline.stages.contract import Job
from wordgauss.pipeline.stages.tokenize import combined, write_parts
from wordgauss.text.readers import as_text

if TYPE_CHECKING:
    from wordgauss.pipeline.engines.spark.cluster import SparkCluster


def run(cluster: "SparkCluster", job: Job, column: DataFrame) -> dict[str, Any]:
    def work(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        task = TaskContext.get()
        assert task is not None
        cells = (cell for batch in batches for cell in batch[0].to_pylist())
        units = (as_text(cell, "the DataFrame") for cell in cells)
        result = write_parts(job, task.partitionId(), units, Counter())
        yield pa.record_batch({"result": [json.dumps(result)]})

    with cluster.watched():
        rows = column.mapInArrow(work, "result string").collect()
    return combined([json.loads(row.result) for row in rows])
