"""Stage 1, from files: read each task's pieces, and hand their text to the tokenizer."""

from collections import Counter
from itertools import chain

from wordgauss.pipeline.corpus import Corpus, holdups, plan_tasks
from wordgauss.pipeline.stages.contract import Cluster, Job, Tokenized
from wordgauss.pipeline.stages.tokenize import combined, write_parts
from wordgauss.text.pieces import Piece, fetched_ahead
from wordgauss.text.readers import read_units


def run(cluster: Cluster, job: Job, corpus: Corpus) -> Tokenized:
    def work(numbered: tuple[int, list[Piece]]) -> Tokenized:
        task, pieces = numbered
        tally: Counter[str] = Counter()
        units = chain.from_iterable(
            read_units(piece, job.settings, tally) for piece in fetched_ahead(pieces)
        )
        return write_parts(job, task, units, tally)

    for warning in holdups(corpus, job.settings.encoding, cluster.cores):
        cluster.say(f"warning: {warning}")
    result = combined(cluster.map(list(enumerate(plan_tasks(corpus, job.settings.encoding))), work))
    result["tally"] |= {"files": len(corpus.files), "hidden_files": len(corpus.hidden)}
    return result
