"""Know a text again by its lines, under any name and inside any larger one.

A model records a *mark* for each text that it has counted: part of the hashes of a few lines, which
MinHash picks (Broder 1997). An update looks for those lines in its own text.
"""

from collections.abc import Sequence

import numpy as np

from wordgauss.formats.dataset import NO_WORD
from wordgauss.training.finishing.job import Arrays, Job

# These trade a missed repeat against a false alarm from stock phrases. Not tuned.
MARKED_LINES = 16  # of a text
LEAST_LINES = 4  # a text with fewer that tell gets no mark
LEAST_WORDS = 5  # of a line that tells
REPEATED_SHARE = 0.75  # of a mark's lines, from which its text counts as given again

_STORED = np.dtype(">u4")  # a hash's low bits: enough to find a line, and too few to read it


def lines_that_tell(ids: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """[lines]. One with an unknown word would hash otherwise once that word is known."""
    tells = np.diff(offsets) >= LEAST_WORDS
    tells[offsets.searchsorted(np.flatnonzero(ids == NO_WORD), "right") - 1] = False
    return tells


def _lines_of(mark: str) -> np.ndarray:
    return np.frombuffer(bytes.fromhex(mark), _STORED)


def _earlier_marks(job: Job) -> Sequence[str]:
    return job.read("matched", "marks", is_piece=True)[0].tolist() if job.settings.init_from else []


def of_part(job: Job, hashes: np.ndarray) -> Arrays:
    """From the hashes of a part's lines that tell: the least, and those in an earlier mark."""
    yield "least", np.unique(hashes)[:MARKED_LINES]
    marked = _lines_of("".join(_earlier_marks(job)))
    yield "met", marked[np.isin(marked, hashes.astype(_STORED))]


def marks_found(job: Job) -> list[str]:
    """The earlier texts' marks, and this one's."""
    marks = list(_earlier_marks(job))
    least = np.unique(job.joined("hashes", "least", is_piece=True)[0])[:MARKED_LINES]
    mark = least.astype(_STORED).tobytes().hex()
    if len(least) >= LEAST_LINES and mark not in marks:
        marks.append(mark)
    return marks


def repeated_texts(job: Job) -> int:
    """How many of the earlier texts this one holds."""
    [met] = job.joined("hashes", "met", is_piece=True)
    shares = [np.isin(_lines_of(mark), met).mean() for mark in _earlier_marks(job)]
    return sum(int(share >= REPEATED_SHARE) for share in shares)
