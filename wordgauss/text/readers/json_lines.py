"""JSON objects: one a line, or laid out freely, as in one array."""

import itertools
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from wordgauss.errors import WordgaussError
from wordgauss.text.readers import lines
from wordgauss.text.readers.columns import (
    DEFAULT_COLUMN,
    TEXT_FLAG,
    columns_named,
    default_text_column,
)
from wordgauss.text.readers.lines import Rows
from wordgauss.text.readers.source import Source
from wordgauss.text.readers.tables.nested import Fields, Wanted
from wordgauss.text.readers.tables.picking import EVENT_ROWS, Batch, columns_of, grouping_columns
from wordgauss.text.readers.tables.units import unit_of

READ_CHARACTERS = 2**20  # of a document at a time; more if one object needs it
_SPACE = re.compile(r"[\s\ufeff]*")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')
_LONGEST_TOKEN = 16  # a cut inside `false` or an escape is reported from where that starts
_EXPECTED = {  # by the bracket that was not found
    "{": 'expected a JSON object, such as {"text": "..."}; lists of items take --format baskets',
    "[": "expected a list of items",
}

Objects = Iterator[tuple[int, dict[str, Any]]]  # each with the number of its line


def _is_closed(line: str) -> bool:
    """Tells whether a line closes as many brackets as it opens."""
    outside_strings = _STRING.sub("", line)
    opened = sum(map(outside_strings.count, "[{"))
    return opened <= sum(map(outside_strings.count, "]}"))


def spans_lines(source: Source) -> bool:
    """Tells whether the file is laid out freely, and not as one object a line."""
    if source.opening.startswith("["):
        return True
    first_line, line_break, _ = source.opening.partition("\n")
    return first_line.startswith("{") and bool(line_break) and not _is_closed(first_line)


def _one_a_line(source: Source) -> Objects:
    for number, line in enumerate(source.lines(), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise source.fault(number, "not one JSON object on one line")
        yield number, row


class _Document:
    """Hands `json` one object at a time, so that an array is never held whole.

    With the `bracket` [, its array holds arrays in place of objects.
    """

    def __init__(self, source: Source, bracket: str = "{") -> None:
        self._source = source
        self._bracket = bracket
        self._file = lines.decoded(source.to_the_end(), source.settings.encoding)
        self._decoder = json.JSONDecoder()
        self._text = ""  # the part of the file that is held
        self._at = 0  # the place in it that has been reached
        self._line = 1  # the line of that place

    def _read_on(self) -> bool:
        """Holds more of the file, and tells whether there was any."""
        rest = self._text[self._at :]
        if len(rest) > lines.MAX_LINE:
            raise self._fault(f"an object of more than {lines.MAX_LINE:,} characters")
        # What is held grows by half, so that a large object is parsed only a few times.
        more = self._file.read(max(READ_CHARACTERS, len(rest) // 2))
        self._text = rest + more
        self._at = 0
        return bool(more)

    def _move(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _fault(self, cause: str) -> WordgaussError:
        return self._source.fault(self._line, cause)

    def _peek(self) -> str:
        """Moves to the next character that is no space, and returns it. At the end, it is empty."""
        while True:
            self._move(_SPACE.match(self._text, self._at).end())  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._read_on():
                return self._text[self._at : self._at + 1]

    def _takes(self, mark: str) -> bool:
        """Passes over a mark if it comes next, and tells whether it did."""
        if self._peek() != mark:
            return False
        self._at += 1
        return True

    def _object(self) -> tuple[int, dict[str, Any]]:
        if not self._peek():
            raise self._fault("the file ends inside its JSON array")
        if self._peek() != self._bracket:
            raise self._fault(_EXPECTED[self._bracket])
        while True:
            try:
                row, end = self._decoder.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                self._read_on_or_raise(error)
            except RecursionError:
                raise self._fault("the JSON is nested too deeply") from None
            else:
                first_line = self._line
                self._move(end)
                return first_line, row

    def _read_on_or_raise(self, error: json.JSONDecodeError) -> None:
        """An error may only mean that the object goes on past what is held."""
        offset = error.pos - self._at
        may_be_cut = error.pos + _LONGEST_TOKEN > len(self._text) or "Unterminated" in error.msg
        if may_be_cut and self._read_on():
            return
        self._move(self._at + offset)
        raise self._fault(f"not JSON: {error.msg.removesuffix(' at')}") from None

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
    """Yields the objects of a piece. The first piece of a document has them all."""
    if not spans_lines(source):
        yield from _one_a_line(source)
    elif source.is_first:
        yield from _Document(source).objects()


def arrays(source: Source) -> Iterator[tuple[int, Any]]:
    """Yields the arrays in a document's array, each with the number of its line."""
    return _Document(source, bracket="[").objects()


def _taken(
    source: Source, fields: Fields, take: Callable[[dict[str, Any]], list[Any]]
) -> Iterator[tuple[dict[str, Any], list[Any]]]:
    """Yields each object with what `take` gets from it through `fields`."""
    for number, row in objects(source):
        try:
            taken = take(row)
        except WordgaussError as error:
            raise source.fault(number, error) from None
        yield row, taken
    if not source.is_first:
        return
    # Some object of the file must have each field, and the first piece answers for the file.
    later = (row for piece in source.following() for _, row in objects(piece))
    while fields.is_missing_one:
        row_ahead = next(later, None)
        if row_ahead is None:
            break
        fields.flat_rows(row_ahead)
    fields.refuse_missing(source.path)


def texts(source: Source) -> Iterator[tuple[dict[str, Any], str | list[str] | None]]:
    """Yields each line of text, with the object that holds it."""
    path = source.settings.text_column or DEFAULT_COLUMN
    keeps_items = source.settings.tokenizer == "none"
    fields = Fields([Wanted(TEXT_FLAG, path)], keeps_items)

    def units(row: dict[str, Any]) -> list[Any]:
        return [unit_of(cell, path, keeps_items) for cell in fields.text_cells(row)]

    for row, own in _taken(source, fields, units):
        for unit in own:
            yield row, unit


def rows(source: Source) -> Rows:
    return (text for _, text in texts(source))


def _item_key(source: Source, grouping: list[Wanted]) -> str:
    """Returns the key of the items, where the user named none: the first object's only other."""
    first_object = source.opening.lstrip("[ \t\n")
    try:
        keys = list(json.JSONDecoder().raw_decode(first_object)[0].keys())
    except (
        ValueError,
        AttributeError,
        RecursionError,
    ):  # it is too long to tell by, or is no object
        return DEFAULT_COLUMN
    taken = [position for _, path in grouping for position in columns_named(path, keys)]
    return default_text_column(keys, taken)


def batches(source: Source) -> Iterator[Batch]:
    """Yields the rows that --group-by is to gather."""
    grouping = grouping_columns(source.settings)
    path = source.settings.text_column or _item_key(source, grouping)
    wanted = [Wanted(TEXT_FLAG, path), *grouping]
    fields = Fields(wanted, keeps_items=True)
    taken = _taken(source, fields, fields.flat_rows)
    flat_rows = (flat for _, own in taken for flat in own)
    while block := list(itertools.islice(flat_rows, EVENT_ROWS)):
        yield columns_of(block, wanted)
