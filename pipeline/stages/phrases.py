"""Rewrite the tokenized parts with each phrase as one word."""

import pyarrow as pa

from wordgauss.pipeline.stages.collocations import collocations
from wordgauss.pipeline.stages.contract import Cluster, Given, Job, Part, Tokenized
from wordgauss.pipeline.stages.tokenize import read_part, write_part
from wordgauss.text.phrases import Phrases


def run(cluster: Cluster, job: Job, tokenized: Tokenized, given: Given) -> Tokenized:
    if not tokenized["parts"]:
        return tokenized
    names = given.phrases
    if job.settings.phrases:
        names = pa.concat_arrays([names, collocations(cluster, job, tokenized, names)]).unique()

    def join(part: Part) -> Part:
        tokens = Phrases(names).joined(read_part(job.work / part["path"]))
        return write_part(job, f"joined-{part['path']}", tokens)

    parts = cluster.map(tokenized["parts"], join)
    return {
        "parts": parts,
        "tally": tokenized["tally"] | {"tokens": sum(p["tokens"] for p in parts)},
    }
