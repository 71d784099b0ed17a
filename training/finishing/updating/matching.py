"""Match the new text's words with the earlier model's, once for all later stages."""

import numpy as np

from wordgauss.embeddings.alignment import shared_rows
from wordgauss.formats.dataset import NO_WORD
from wordgauss.training.finishing.job import Arrays, Job
from wordgauss.training.finishing.steps import Steps
from wordgauss.training.finishing.trained import earlier_model, letters_of, trained_table


def _match(job: Job) -> Arrays:
    """Sum the shared words' counts, and append the words that the dataset lacks."""
    trained = trained_table(job)
    earlier = earlier_model(job)
    rows, shared = shared_rows(trained, earlier.table)
    absent = np.setdiff1d(np.arange(len(earlier.table)), shared, assume_unique=True)

    old_rows = np.append(np.full(job.words, NO_WORD), absent)
    old_rows[rows] = shared
    yield "old_rows", old_rows
    counts = np.append(trained["count"].to_numpy(), earlier.counts[absent])
    counts[rows] += earlier.counts[shared]
    yield "counts", counts
    yield "marks", np.array(earlier.marks(), str)
    yield from letters_of(earlier.table["word"].take(absent))


def run(steps: Steps) -> None:
    steps.alone("matched", _match)
