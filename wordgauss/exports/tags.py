"""The sense of every occurrence in a file, as Parquet or JSON Lines."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wordgauss.errors import WordgaussError
from wordgauss.exports.target import refuse_to_replace, writing
from wordgauss.formats.storage import Location
from wordgauss.query.cues import windows
from wordgauss.query.many import blocks_of
from wordgauss.query.model import Model
from wordgauss.settings import PrepareSettings
from wordgauss.text.pieces import Piece
from wordgauss.text.readers import read_units

SCHEMA = pa.schema(
    {
        "line": pa.int64(),
        "position": pa.int64(),
        "word": pa.string(),
        "sense": pa.int32(),
        "probability": pa.float64(),
    }
)
_BLOCK = 2**13  # occurrences of one word whose cues are held at once; not tuned


def _tags(model: Model, texts: Iterator, is_wanted: np.ndarray) -> Iterator[pa.Table]:
    first_line = 1
    for block in blocks_of(texts):
        ids, lengths = model.vocabulary.encode(block)
        at, ends = np.flatnonzero(is_wanted[ids]), lengths.cumsum()
        line = np.searchsorted(ends, at, "right")
        starts, rows = (ends - lengths)[line], ids[at]
        chances, order = (
            np.zeros((len(at), model.distributions.components)),
            np.argsort(rows, kind="stable"),
        )
        cuts = np.union1d(
            np.flatnonzero(np.diff(rows[order])) + 1, np.arange(_BLOCK, len(at), _BLOCK)
        )
        for same in filter(len, np.split(order, cuts.astype(int))):
            around = windows(ids, at[same], starts[same], ends[line[same]])
            chances[same] = model.sense_chooser.probabilities(rows[same[0]], around)
        words = model.vocabulary.at(rows)
        yield pa.table(
            [first_line + line, at - starts + 1, words, chances.argmax(1), chances.max(1)],
            schema=SCHEMA,
        )
        first_line += len(block)


def _holds_tags(file: IO[bytes]) -> bool:
    head = file.read(64)
    if head.startswith(b"PAR1"):
        return pq.read_schema(file).names == SCHEMA.names
    return head.startswith(b'{"line": ') and b'"position": ' in head


def write_tags(
    model: Model,
    corpus: Location,
    words: Sequence[str],
    out: Location,
    reading: PrepareSettings,
    overwrite: bool,
) -> int:
    """Returns the number of occurrences."""
    is_parquet = out.name.lower().endswith(".parquet")
    if not (is_parquet or ".jsonl" in out.name.lower() or out.is_stream):
        raise WordgaussError(f"--out must end in .parquet or .jsonl, not {out.name}")
    if not corpus.exists() or corpus.is_folder():
        raise WordgaussError(f"{corpus} is not a file")
    model.sense_chooser.require_mixture()
    is_wanted = np.zeros(len(model) + 1, bool)  # the last is for NO_WORD
    is_wanted[list(map(model.vocabulary.row, words)) or model.sense_chooser.ambiguous_rows()] = True
    if out == corpus:
        raise WordgaussError("--out must differ from the file to tag")
    refuse_to_replace(out, "a file of tags", _holds_tags, overwrite)
    count, tables = 0, _tags(model, read_units(Piece.whole(corpus), reading, Counter()), is_wanted)
    with (
        writing(out) as file,
        pq.ParquetWriter(file, SCHEMA) if is_parquet else nullcontext() as writer,
    ):
        for table in tables:
            count += len(table)
            if writer:
                writer.write_table(table)
            else:
                file.write(
                    "".join(
                        f"{json.dumps(row, ensure_ascii=False)}\n" for row in table.to_pylist()
                    ).encode()
                )
    return count
