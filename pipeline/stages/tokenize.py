"""Stage 1: tokenize the text once, into *parts* that each carry their own list of words."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa

from wordgauss.errors import WordgaussError
from wordgauss.formats.dataset import NUMBERED_LINES
from wordgauss.numerics import run_starts
from wordgauss.pipeline.stages.contract import Job, Part, Tokenized
from wordgauss.pipeline.stages.shards import read_scratch, write_scratch
from wordgauss.storage.locations import Location
from wordgauss.text.readers.columns import WithNumbers
from wordgauss.text.tokenizers import Rules, Tokens, Unit, tokenize_units

# Only sizes, not tuned on any score.
BATCH_CHARACTERS = 2**22  # more tokenizes each distinct piece fewer times, in more memory
PART_CHARACTERS = 2**24  # a later task's share: more makes larger pieces, and fewer tasks
_LINE_OVERHEAD = 16  # in characters: very short lines cost more than their own
MAX_PART_WORDS = 2**31 - 1  # a shard's lists have 32-bit offsets, and a line is never cut
_TOO_LONG = "a line holds over 2 billion words, or 2 GiB of distinct ones; break it into lines"
_SPACE = re.compile(r"\s")


def _slices(line: Unit) -> Iterator[Unit]:
    """Cuts a long line between words, so that it is tokenized in little memory."""
    if not isinstance(line, str):
        for start in range(0, len(line), BATCH_CHARACTERS):
            yield line[start : start + BATCH_CHARACTERS]
        return
    start = 0
    while space := _SPACE.search(line, start + BATCH_CHARACTERS):
        yield line[start : space.start()]
        start = space.start()
    yield line[start:]


def _tokenize_part(lines: list[Unit], rules: Rules, tally: Counter[str]) -> Tokens:
    """Returns the lines that have words. They are tokenized a batch of slices at a time."""
    slices = lines
    first_slices = np.arange(len(lines))
    if max(map(len, lines)) > BATCH_CHARACTERS:
        by_line = [list(_slices(line)) or [line] for line in lines]
        slices = list(chain.from_iterable(by_line))
        first_slices = np.cumsum([0, *map(len, by_line[:-1])])

    sizes = np.fromiter(map(len, slices), np.int64, len(slices))
    firsts = run_starts((sizes.cumsum() - sizes) // BATCH_CHARACTERS)
    batches = pairwise([*firsts, len(slices)])
    done = [tokenize_units(slices[first:end], rules, tally) for first, end in batches]

    words, indices, slice_lengths = _concatenated(done)
    line_lengths = np.add.reduceat(slice_lengths, first_slices)  # [lines]
    return Tokens(words, indices, line_lengths[line_lengths > 0])


def _concatenated(batches: list[Tokens]) -> Tokens:
    """Returns the lines of all the batches, over one list of words."""
    if sum(len(batch.indices) for batch in batches) > MAX_PART_WORDS:
        raise WordgaussError(_TOO_LONG)
    encoded = [pa.DictionaryArray.from_arrays(batch.indices, batch.words) for batch in batches]
    try:
        whole = pa.chunked_array(encoded).unify_dictionaries().combine_chunks()
    except pa.ArrowCapacityError:
        raise WordgaussError(_TOO_LONG) from None
    line_lengths = np.concatenate([batch.line_lengths for batch in batches])
    return Tokens(whole.dictionary, whole.indices.to_numpy(), line_lengths)


def _lines_of_parts(
    units: Iterable[Unit | None], tally: Counter[str], overhead: int
) -> Iterator[list[Unit]]:
    lines: list[Unit] = []
    size = 0
    for unit in units:
        if unit is None:
            tally["rows_without_text"] += 1
            continue
        if isinstance(unit, WithNumbers):
            tally[NUMBERED_LINES] += 1
        lines.append(unit)
        text = unit if isinstance(unit, str) else " ".join(unit)
        size += len(text) + overhead
        if size >= PART_CHARACTERS:
            yield lines
            lines = []
            size = 0
    if lines:
        yield lines


def write_parts(
    job: Job,
    task: int,
    units: Iterable[Unit | None],
    tally: Counter[str],
    counts_line_breaks: bool = False,
) -> Tokenized:
    """Tokenizes one task's lines, stores them, and counts them in `tally`.

    A plain file's lines hold their line breaks. With `counts_line_breaks`, lines that have none are
    cut into the same parts as those.
    """
    overhead = _LINE_OVERHEAD + 1 if counts_line_breaks else _LINE_OVERHEAD
    parts: list[Part] = []
    for number, lines in enumerate(_lines_of_parts(units, tally, overhead)):
        tokens = _tokenize_part(lines, job.rules, tally)
        tally["lines"] += len(tokens.line_lengths)
        tally["lines_without_words"] += len(lines) - len(tokens.line_lengths)
        tally["tokens"] += len(tokens.indices)
        if len(tokens.indices):
            parts.append(write_part(job, f"words/{task:06}-{number:06}.arrow", tokens))
    return {"parts": parts, "tally": dict(tally)}


def write_part(job: Job, path: str, tokens: Tokens) -> Part:
    """Stores lines of words at a path in the job's work folder."""
    words = pa.DictionaryArray.from_arrays(tokens.indices, tokens.words)
    lines = pa.LargeListArray.from_arrays(tokens.offsets, words)
    write_scratch(job.work / path, pa.table({"words": lines}))
    return {"path": path, "tokens": len(tokens.indices)}


def read_part(file: Location) -> Tokens:
    lines = read_scratch(file)["words"].chunk(0)
    words = lines.values
    return Tokens(words.dictionary, words.indices.to_numpy(), np.diff(lines.offsets.to_numpy()))


def combined(results: Sequence[Tokenized]) -> Tokenized:
    """Joins the tasks' results, in order."""
    parts: list[Part] = []
    tally = Counter[str]()
    for result in results:
        parts += result["parts"]
        tally += Counter(result["tally"])  # this also drops the counts of zero
    return {"parts": parts, "tally": dict(tally)}
