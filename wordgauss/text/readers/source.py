"""What a reader is given: a piece of a file or a member of an archive, as bytes or as lines."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from tempfile import TemporaryFile
from typing import IO, AnyStr

import pyarrow as pa

from wordgauss.errors import WordgaussError
from wordgauss.settings import PrepareSettings
from wordgauss.text.pieces import PEEK_BYTES, Piece, stream_of
from wordgauss.text.readers.lines import compression_of, decoded_lines, piece_bytes

HEAD_BYTES = 2**16


@dataclass
class Findings:
    """What reading learns besides the text."""

    tally: Counter[str] = field(default_factory=Counter)
    warnings: dict[str, str] = field(default_factory=dict)  # the first of each kind
    has_columns: bool = False


@dataclass
class Source:
    path: str  # for messages
    chunks: Iterator[bytes]  # decompressed. They can be gone through once
    settings: PrepareSettings
    findings: Findings
    piece: Piece | None = None  # a member of an archive has none
    _head: bytes | None = None  # in Python 3.11, threads would queue for a cached_property
    _opening: str | None = None

    @classmethod
    def of(cls, piece: Piece, settings: PrepareSettings, findings: Findings) -> "Source":
        return cls(str(piece.file), piece_bytes(piece), settings, findings, piece)

    def between(self, start: int, stop: int) -> "Source":
        """Another piece of the same file."""
        assert self.piece
        piece = self.piece._replace(start=start, stop=min(stop, self.piece.size))
        return replace(self, chunks=piece_bytes(piece), piece=piece)

    def following(self) -> Iterator["Source"]:
        """The rest of the file, in pieces that start small."""
        start, size, step = *((self.piece.stop, self.piece.size) if self.piece else (0, 0)), 2**20
        while start < size:
            yield self.between(start, start + step)
            start, step = start + step, 2 * step

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def is_first(self) -> bool:
        return not (self.piece and self.piece.start)

    @property
    def column(self) -> str:
        return self.settings.text_column or "text"

    def owns(self, position: int, total: int) -> bool:
        """Whether something that starts at `position` out of `total` is in this piece's share."""
        if self.piece is None:
            return True
        return self.piece.start * total <= position * self.piece.size < self.piece.stop * total

    @property
    def head(self) -> bytes:
        """How the whole file starts, which is the same for all its pieces."""
        if self._head is None:
            self._head = self._read_head()
        return self._head

    def _read_head(self) -> bytes:
        if self.piece and (self.piece.start or self.piece.stop < min(self.piece.size, HEAD_BYTES)):
            return self.between(0, HEAD_BYTES).head
        taken, size = [], 0
        while size < HEAD_BYTES and (chunk := next(self.chunks, None)) is not None:
            taken.append(chunk)
            size += len(chunk)
        self.chunks = itertools.chain(taken, self.chunks)
        return b"".join(chunk[:HEAD_BYTES] for chunk in taken)[:HEAD_BYTES]

    @property
    def opening(self) -> str:
        """The head as text, from its first visible character."""
        if self._opening is None:
            text = self.head.decode(self.settings.encoding, "replace")
            self._opening = text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff \t\n")
        return self._opening

    def stream(self) -> IO[bytes]:
        return stream_of(self.chunks)

    def to_the_end(self) -> IO[bytes]:
        """For a format that cannot be shared: its first piece reads it all."""
        pieces = itertools.chain([self], self.following())
        return stream_of(chunk for piece in pieces for chunk in piece.chunks)

    def lines(self) -> Iterator[str]:
        return decoded_lines(self.path, self.stream(), self.settings.encoding)

    @contextmanager
    def seekable(self, as_stored: bool = False) -> Iterator[pa.NativeFile]:
        """The whole file. What comes as a stream is copied to a temporary file with no name."""
        if self.piece and (as_stored or not compression_of(self.piece.file)):
            with self.piece.open() as file:
                yield file
        else:
            with TemporaryFile(buffering=PEEK_BYTES) as copy:
                copy.writelines(self.chunks)
                copy.seek(0)
                yield pa.PythonFile(copy, "r")

    def records(
        self, lines_of: Callable[["Source"], Iterator[AnyStr]], is_last: Callable[[AnyStr], bool]
    ) -> Iterator[tuple[int, AnyStr | None]]:
        """Numbered lines, for a format whose records span lines. None marks the file's end.

        As with lines, a piece passes over its first record's end, and reads on to one past its own.
        """
        numbers = itertools.count(1)
        own = ((next(numbers), line) for line in lines_of(self))
        if not self.is_first and not any(is_last(line) for _, line in own):
            return
        yield from own
        for line in itertools.chain.from_iterable(map(lines_of, self.following())):
            yield next(numbers), line
            if is_last(line):
                return
        yield next(numbers), None

    def fault(self, line: int, cause: object) -> WordgaussError:
        """`line` counts from this piece's start."""
        if self.piece and self.piece.start:
            line += sum(chunk.count(b"\n") for chunk in self.between(0, self.piece.start).chunks)
        return WordgaussError(f"{self.path}, line {line}: {cause}")

    def warn(self, kind: str, message: str) -> None:
        self.findings.warnings.setdefault(kind, f"{self.path} {message}")
