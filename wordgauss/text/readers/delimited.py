"""CSV and TSV, with a header."""

import csv
import itertools

from wordgauss.errors import WordgaussError
from wordgauss.text.pieces import (
    Piece,
)
from wordgauss.text.readers.columns import column_position
from wordgauss.text.readers.lines import MAX_LINE, Rows, format_of, piece_lines


def _delimiter(header: str, column: str, usual: str) -> str:
    """Spreadsheets in many countries write semicolons. The header tells which mark is in use."""

    def fit(mark: str) -> tuple[bool, int]:
        names = [name.strip() for name in next(csv.reader([header], delimiter=mark), [])]
        return column in names, len(names)

    return max(usual + ",;\t", key=fit)


def rows(piece: Piece, encoding: str, column: str) -> Rows:
    csv.field_size_limit(MAX_LINE)
    file, (lines, ahead) = piece.file, itertools.tee(piece_lines(piece, encoding))
    first = next((line for line in ahead if line.strip(' ",;\t\n')), "")
    del ahead  # or tee would keep every line for it
    mark = _delimiter(first, column, "\t" if format_of(file) == "tsv" else ",")
    reader = csv.reader(lines, delimiter=mark, strict=True)
    try:
        rows = (row for row in reader if any(cell.strip() for cell in row))
        header = [name.strip() for name in next(rows, [column])]
        position = column_position(file, column, header)
        for row in rows:
            if len(row) != len(header):
                raise csv.Error(f"{len(row)} fields, but the header has {len(header)}")
            yield row[position] or None
    except csv.Error as error:
        raise WordgaussError(f"{file}, line {reader.line_num}: {error}") from None
