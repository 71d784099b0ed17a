"""Stage 1: tokenize the text once, into parts that each carry their own list of words."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from wordgauss.formats.storage import Location
from wordgauss.pipeline.stages.contract import (
    Job,
    Part,
    Tokenized,
)
from wordgauss.text.tokenizers import Tokens, tokenize_units

BATCH_CHARACTERS = 2**22
PART_CHARACTERS = 2**24
_SPACE = re.compile(r"\s")

Unit = str | list[str]


def _slices(line: str) -> Iterator[str]:
    """A long line, cut at white space so that it is tokenized in little memory."""
    start = 0
    while space := _SPACE.search(line, start + BATCH_CHARACTERS):
        yield line[start : space.start()]
        start = space.start()
    yield line[start:]


def _tokenize_part(lines: list[Unit], tokenizer: str) -> Tokens:
    slices_per_line, lengths, encoded = [], [], []
    batch: list[Unit] = []
    size = 0

    def flush() -> None:
        tokens = tokenize_units(batch, tokenizer)
        encoded.append(pa.DictionaryArray.from_arrays(tokens.indices, tokens.words))
        lengths.append(tokens.line_lengths)
        batch.clear()

    for line in lines:
        slices_per_line.append(0)
        is_long = len(line) > BATCH_CHARACTERS and isinstance(line, str)
        for piece in _slices(str(line)) if is_long else (line,):
            slices_per_line[-1] += 1
            batch.append(piece)
            size += len(piece)
            if size >= BATCH_CHARACTERS:
                flush()
                size = 0
    flush()
    whole = pa.chunked_array(encoded).unify_dictionaries().combine_chunks()
    first_slices = np.cumsum(slices_per_line) - slices_per_line
    line_lengths = np.add.reduceat(np.concatenate(lengths), first_slices)
    return Tokens(whole.dictionary, whole.indices.to_numpy(), line_lengths[line_lengths > 0])


def _groups(
    units: Iterable[Unit | None], tally: Counter[str], as_given: bool
) -> Iterator[list[Unit]]:
    lines: list[Unit] = []
    size = 0
    for text in units:
        if text is None:
            tally["rows_without_text"] += 1
            continue
        joined = text if isinstance(text, str) else " ".join(text)
        lines.append(text if as_given else joined)
        size += len(joined) + 16  # very short lines cost more than their characters
        if size >= PART_CHARACTERS:
            yield lines
            lines, size = [], 0
    if lines:
        yield lines


def write_parts(
    job: Job, task: int, units: Iterable[Unit | None], tally: Counter[str]
) -> Tokenized:
    parts: list[Part] = []
    for number, lines in enumerate(_groups(units, tally, job.settings.tokenizer == "none")):
        words, indices, line_lengths = _tokenize_part(lines, job.settings.tokenizer)
        tally["lines"] += len(line_lengths)
        tally["lines_without_words"] += len(lines) - len(line_lengths)
        tally["tokens"] += len(indices)
        if len(indices):
            parts.append({"path": f"words/{task:06}-{number:06}.arrow", "tokens": len(indices)})
            rows = pa.LargeListArray.from_arrays(
                np.append(0, line_lengths.cumsum()), pa.DictionaryArray.from_arrays(indices, words)
            )
            table = pa.table({"words": rows})
            with (
                (job.work / parts[-1]["path"]).create() as file,
                pa.ipc.new_stream(file, table.schema) as writer,
            ):
                writer.write_table(table)
    return {"parts": parts, "tally": dict(tally)}


def read_part(file: Location) -> Tokens:
    rows = pa.ipc.open_stream(file.read()).read_next_batch()[0]
    return Tokens(
        rows.values.dictionary, rows.values.indices.to_numpy(), np.diff(rows.offsets.to_numpy())
    )


def combined(results: list[Tokenized]) -> Tokenized:
    tally = sum((Counter(result["tally"]) for result in results), Counter[str]())
    return {"parts": [part for result in results for part in result["parts"]], "tally": dict(tally)}
