"""Stage 1, from files: read each task's pieces, and hand their text to the tokenizer."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

from wordgauss.formats.dataset import NUMBERED_LINES
from wordgauss.pipeline.corpus import Corpus, holdups, plan_tasks
from wordgauss.pipeline.stages.contract import Cluster, Job, Tokenized
from wordgauss.pipeline.stages.tokenize import combined, write_parts
from wordgauss.text.pieces import Piece, fetched_ahead
from wordgauss.text.readers import read_piece
from wordgauss.text.readers.source import Findings


def _warnings(findings: list[Findings], text_column: str | None) -> Iterator[str]:
    """One of each kind, about the first file that has it."""
    first: dict[str, str] = {}
    for task in findings:
        first = first | task.warnings | first
    yield from first.values()
    if text_column and not any(task.has_columns for task in findings):
        yield (
            f"--text-column {text_column} has no effect: no file is read as a table; "
            "if the files have columns, pass --format jsonl, csv, tsv, parquet or arrow"
        )


def run(cluster: Cluster, job: Job, corpus: Corpus) -> Tokenized:
    def work(numbered: tuple[int, list[Piece]]) -> tuple[Tokenized, Findings]:
        (task, pieces), findings = numbered, Findings()
        units = chain.from_iterable(
            read_piece(piece, job.settings, findings) for piece in fetched_ahead(pieces)
        )
        return write_parts(job, task, units, findings.tally), findings

    for warning in holdups(corpus, job.settings, cluster.cores):
        cluster.say(f"warning: {warning}")
    done = cluster.map(list(enumerate(plan_tasks(corpus, job.settings))), work)
    for warning in _warnings([findings for _, findings in done], job.settings.text_column):
        cluster.say(f"warning: {warning}")
    result = combined([tokenized for tokenized, _ in done])
    tally = Counter(result["tally"])
    tally.update(files=len(corpus.files), hidden_files=len(corpus.hidden))
    tally.update("metadata_files" for _ in corpus.caches)
    tally.update("leftover_files" for _ in corpus.leftovers)
    if numbered := sum(spooled.numbered_lines for spooled in corpus.spooled):
        tally[NUMBERED_LINES] += numbered
    return result | {"tally": dict(tally)}
