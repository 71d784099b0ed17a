"""One JSON object a line."""

import json
from typing import Any

from wordgauss.errors import WordgaussError
from wordgauss.text.pieces import (
    Piece,
)
from wordgauss.text.readers.columns import as_text, column_position
from wordgauss.text.readers.lines import Rows, piece_lines


def rows(piece: Piece, encoding: str, column: str) -> Rows:
    keys: dict[str, None] = {}
    for number, line in enumerate(piece_lines(piece, encoding), 1):
        if line.strip():
            try:
                row = _json_object(line)
                text = as_text(row.get(column))
            except WordgaussError as error:
                if piece.start:
                    before = piece._replace(start=0, stop=piece.start)
                    number += sum(1 for _ in piece_lines(before, encoding))
                raise WordgaussError(f"{piece.file}, line {number}: {error}") from None
            if column in row or len(keys) < 20:
                keys |= dict.fromkeys([column] if column in row else row)
            yield text
    if keys and column not in keys and piece.start == 0:  # the first piece answers for the file
        rest = piece._replace(start=piece.stop, stop=piece.size)
        if all(text is None for text in rows(rest, encoding, column)):
            column_position(piece.file, column, list(keys))


def _json_object(line: str) -> dict[str, Any]:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        row = None
    if not isinstance(row, dict):
        raise WordgaussError("not one JSON object on one line")
    return row
