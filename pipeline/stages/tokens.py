"""Stage 3: write the corpus as word ids."""

import numpy as np
import pyarrow.compute as pc

from wordgauss.formats.dataset import NO_WORD
from wordgauss.pipeline.stages.contract import (
    Cluster,
    Counted,
    Encoded,
    Job,
    Part,
    ShardRecord,
    Tokenized,
)
from wordgauss.pipeline.stages.shards import id_lists, write_shard
from wordgauss.pipeline.stages.tokenize import read_part


def run(cluster: Cluster, job: Job, tokenized: Tokenized, vocabulary: Counted) -> Encoded:
    def work(numbered: tuple[int, Part]) -> ShardRecord:
        number, part = numbered
        words, indices, line_lengths = read_part(job.work / part["path"])
        # The part's own words are the smaller set, so they are the ones hashed.
        found = pc.index_in(job.vocabulary_column(vocabulary, "word"), value_set=words)
        ids = np.full(len(words), NO_WORD, np.int32)
        ids[found.drop_null().to_numpy()] = np.flatnonzero(found.is_valid())
        rows = id_lists(np.append(0, line_lengths.cumsum()), ids[indices])
        return write_shard(job.folder, "tokens", number, [rows])._asdict()

    shards = cluster.map(list(enumerate(tokenized["parts"])), work)
    return {"shards": shards, "lengths": [part["tokens"] for part in tokenized["parts"]]}
