"""JSON objects: one a line, or laid out freely, as in one array."""

import json
import re
from collections.abc import Iterator
from typing import Any

from wordgauss.errors import WordgaussError
from wordgauss.text.readers import lines
from wordgauss.text.readers.columns import as_text, column_position, columns_named
from wordgauss.text.readers.lines import Rows
from wordgauss.text.readers.source import Source

READ_CHARACTERS = 2**20
_SPACE = re.compile(r"[\s\ufeff]*")
_LONGEST_TOKEN = 16  # a cut inside `false` or an escape is reported from where that starts

Objects = Iterator[tuple[int, dict[str, Any]]]  # each with the number of its line


def spans_lines(source: Source) -> bool:
    return bool(re.match(r"\[|\{[ \t]*\n", source.opening))


def _one_a_line(source: Source) -> Objects:
    for number, line in enumerate(source.lines(), 1):
        if line.strip():
            try:
                row = json.loads(line)
            except (ValueError, RecursionError):
                row = None
            if not isinstance(row, dict):
                raise source.fault(number, "not one JSON object on one line")
            yield number, row


class _Document:
    """Hands `json` one object at a time, so that an array is never held whole."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._file = lines.decoded(source.to_the_end(), source.settings.encoding)
        self._text, self._at, self._line, self._decoder = "", 0, 1, json.JSONDecoder()

    def _read_on(self) -> bool:
        rest = self._text[self._at :]
        if len(rest) > lines.MAX_LINE:
            raise self._fault(f"an object of more than {lines.MAX_LINE:,} characters")
        more = self._file.read(max(READ_CHARACTERS, len(rest) // 2))
        self._text, self._at = rest + more, 0
        return bool(more)

    def _move(self, to: int) -> None:
        self._at, self._line = to, self._line + self._text.count("\n", self._at, to)

    def _fault(self, cause: str) -> WordgaussError:
        return self._source.fault(self._line, cause)

    def _peek(self) -> str:
        while True:
            self._move(_SPACE.match(self._text, self._at).end())  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._read_on():
                return self._text[self._at : self._at + 1]

    def _takes(self, mark: str) -> bool:
        is_next = self._peek() == mark
        self._at += is_next
        return is_next

    def _object(self) -> tuple[int, dict[str, Any]]:
        if not self._peek():
            raise self._fault("the file ends inside its JSON array")
        if self._peek() != "{":
            raise self._fault('expected a JSON object, such as {"text": "..."}')
        while True:
            try:
                line, (row, end) = self._line, self._decoder.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                offset = error.pos - self._at
                is_near_end = error.pos + _LONGEST_TOKEN > len(self._text)
                if not ((is_near_end or "Unterminated" in error.msg) and self._read_on()):
                    self._move(self._at + offset)
                    raise self._fault(f"not JSON: {error.msg.removesuffix(' at')}") from None
            except RecursionError:
                raise self._fault("the JSON is nested too deeply") from None
            else:
                self._move(end)
                return line, row

    def objects(self) -> Objects:
        while self._peek():
            if not self._takes("["):
                yield self._object()
                continue
            while not self._takes("]"):
                yield self._object()
                if not self._takes(",") and self._peek() not in ("]", ""):
                    raise self._fault("not JSON: expected a comma or ]")


def objects(source: Source) -> Objects:
    if not spans_lines(source):
        return _one_a_line(source)
    return _Document(source).objects() if source.is_first else iter(())


def _key(row: dict[str, Any], column: str) -> str | None:
    if column in row:
        return column
    keys = list(row)
    return (
        keys[column_position("the object", column, keys)] if columns_named(column, keys) else None
    )


def texts(source: Source) -> Iterator[tuple[dict[str, Any], str | list[str] | None]]:
    """Each object with its text. Some object of the file must have the text's key."""
    other_keys: dict[str, None] = {}
    has_key = False
    for number, row in objects(source):
        try:
            key = _key(row, source.column)
            text = None if key is None else as_text(row[key])
        except WordgaussError as error:
            raise source.fault(number, error) from None
        has_key |= key is not None
        if not has_key and len(other_keys) < 20:
            other_keys |= dict.fromkeys(row)
        yield row, text
    if other_keys and not has_key and source.is_first:  # the first piece answers for the file
        later = (row for piece in source.following() for _, row in objects(piece))
        if not any(columns_named(source.column, list(row)) for row in later):
            column_position(source.path, source.column, list(other_keys))


def rows(source: Source) -> Rows:
    return (text for _, text in texts(source))
