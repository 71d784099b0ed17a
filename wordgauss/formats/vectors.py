"""Read other tools' vectors: word2vec's text and binary, GloVe's text and fastText's .vec."""

import io
import re
import warnings
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordgauss.errors import WordgaussError
from wordgauss.formats.model_files import are_finite, embedding_table, word_column
from wordgauss.formats.storage import Location
from wordgauss.settings import PrepareSettings
from wordgauss.text.pieces import READ_BYTES
from wordgauss.text.readers import READ_ERRORS
from wordgauss.text.readers.lines import DECOMPRESSORS, compression_of

MAX_ROW_BYTES = 2**20  # so that a file of another kind is refused before it fills the memory
_BLOCK_NUMBERS = 2**20  # temporary memory against the number of calls; not tuned
_CASED_SHARE = 0.01  # of words; lower-cased vectors have a few marks such as <UNK>. Not tuned
_HEADER = re.compile(rb"\s*(\d{1,12})[ \t]+(\d{1,5})\s*")
_OTHER_KINDS = {
    b"\xba\x16\x4f\x2f": "it is fastText's .bin; load the .vec file",
    b"\x80": "it is a pickle; write it with gensim's save_word2vec_format",
    b"PK\x03\x04": "it is a zip archive; unpack it",
    b"PAR1": "it is compressed Parquet; put .parquet in its name",
    b"\x1f\x8b": "it is compressed; end its name with .gz",
    b"\xff\xfe": "it is UTF-16; save it as UTF-8",
}

Block = tuple[list[bytes], np.ndarray]


def are_numbers(cells: list[bytes]) -> bool:
    """False if there are none."""
    try:
        return bool([float(cell) for cell in cells])
    except ValueError:
        return False


def _text_blocks(lines: Iterator[bytes], dim: int, number: int) -> Iterator[Block]:
    """A word may hold spaces, as some of GloVe's do, so the numbers are counted from the end."""
    while block := list(islice(lines, max(_BLOCK_NUMBERS // dim, 1))):
        words, numbers = [], []
        for number, line in enumerate(block, number + 1):  # noqa: B020
            if line.strip():
                word, *cells = line.rsplit(None, dim)
                *start, last = word.split() or [b""]
                if len(cells) < dim or (start and b"." in last and are_numbers([last])):
                    raise ValueError(f"line {number} is not a word and {dim} numbers")
                words.append(word.strip())
                numbers += cells
        yield words, pa.array(numbers, pa.string()).cast(pa.float32()).to_numpy().reshape(-1, dim)


def _binary_blocks(stream: IO[bytes], held: bytes, dim: int) -> Iterator[Block]:
    row = re.compile(rb"(?s)\n?([^ ]*) (.{%d})" % (4 * dim))
    for more in chain(iter(lambda: stream.read(READ_BYTES), b""), [b""]):
        held, words, vectors, at = held + more, [], [], 0
        while found := row.match(held, at):
            words.append(found[1])
            vectors.append(found[2])
            at = found.end()
        held = held[at:]
        if len(held) > MAX_ROW_BYTES or (not more and held.strip()):
            raise ValueError("it is cut short, or its rows are not as its header says")
        yield words, np.frombuffer(b"".join(vectors), "<f4").reshape(-1, dim)


def _blocks(stream: IO[bytes]) -> tuple[int | None, Iterator[Block]]:
    """The number of words that the header promises, and the rows."""
    lines = iter(lambda: stream.readline(MAX_ROW_BYTES), b"")
    first = next(filter(bytes.strip, lines), b"").removeprefix(b"\xef\xbb\xbf")
    for mark, advice in _OTHER_KINDS.items():
        if first.startswith(mark):
            raise ValueError(advice)
    if header := _HEADER.fullmatch(first):
        count, dim, second = int(header[1]), max(int(header[2]), 1), next(lines, b"")
        cells = second.split()[1:]
        if are_numbers(cells[-dim:]) and len(cells) >= min(dim, 2) or not second.strip():
            return count, _text_blocks(chain([second], lines), dim, 1)
        return count, _binary_blocks(stream, second, dim)
    cells = first.split()[1:]
    if not are_numbers(cells):
        raise ValueError("it is not a model, nor word2vec, GloVe or fastText vectors")
    return None, _text_blocks(chain([first], lines), len(cells), 0)


def _decoded(words: pa.Array, encoding: str) -> pa.Array:
    try:
        return pa.array([word.decode(encoding) for word in words.to_pylist()], pa.string())
    except UnicodeDecodeError as error:
        raise ValueError(
            f"the word {error.object!r} is not {encoding}; load takes an encoding"
        ) from None


def _read(file: Location, encoding: str) -> tuple[pa.Array, np.ndarray]:
    with file.open() as source:
        stream = io.BufferedReader(source, READ_BYTES)
        if compression := compression_of(file):
            stream = io.BufferedReader(DECOMPRESSORS[compression](stream))
        promised, blocks = _blocks(stream)
        # A large bytearray grows in place, where joining blocks would hold the means twice.
        spellings, numbers = [], bytearray()
        for block, vectors in blocks:
            spellings.append(pa.array(block, pa.binary()))
            numbers += vectors.tobytes()
    count = sum(map(len, spellings))
    if not count or promised not in (None, count):
        raise ValueError(f"its header says {promised:,} words, and it has {count:,}")
    words = word_column(*(_decoded(block, encoding) for block in spellings))
    means = np.frombuffer(numbers, "<f4").reshape(count, -1)
    if not are_finite(means):
        is_finite = np.isfinite(means.min(1)) & np.isfinite(means.max(1))
        raise ValueError(f"the vector of {words[is_finite.argmin()]} is not finite")
    return words, means


def _keep_only(means: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`means[rows]` for ascending rows, in place."""
    step = max(_BLOCK_NUMBERS // means.shape[1], 1)
    for start in range(0, len(rows), step):
        block = rows[start : start + step]
        means[start : start + len(block)] = means[block]
    return means[: len(rows)]


def read_vectors(file: Location, encoding: str) -> pa.Table:
    """These files hold no counts. As in gensim, the words count down to 1 in the file's order."""
    try:
        words, means = _read(file, PrepareSettings(encoding=encoding).encoding)
    except READ_ERRORS as error:
        raise WordgaussError(f"cannot read {file}: {error}") from None
    first_rows = np.unique(pc.index_in(words, value_set=words).to_numpy())
    if repeats := len(words) - len(first_rows):
        warnings.warn(
            f"{file} repeats {repeats:,} word(s); the first of each is kept", stacklevel=3
        )
        words, means = words.take(first_rows), _keep_only(means, first_rows)
    # Text is lower-cased only for vectors that were.
    has_case = pc.mean(pc.not_equal(pc.utf8_lower(words), words)).as_py() > _CASED_SHARE
    metadata = {"model": "vectors", "energy": None, "covariance": None}
    return embedding_table(
        pa.table({"word": words, "count": np.arange(len(words), 0, -1)}),
        {"means": means[:, None]},
        metadata | {"tokenizer": "whitespace" if has_case else "unicode"},
    )
