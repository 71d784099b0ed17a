"""Tell a word list's titles and header from its rows, and what a column's name says."""

import re
from collections import Counter
from itertools import takewhile
from typing import NamedTuple

from wordgauss.evaluation.cells import Row, below_titles, is_value, mostly, number

EXAMINED_COLUMNS = 100  # bounds the time that a very wide file takes; not tuned
_TITLE_ROWS = 30  # how far down a header is looked for; not tuned
_SPOILED_SCORE = re.compile(
    r"#?n/?a|nan|null|-?inf(inity)?|[-?]+|#\S+[!?]|\d+[.,]\d\S*", re.IGNORECASE
)
_PLAIN_WORD_NAME = re.compile(r"(word)?[ _]?[1-4a-d]|word|hyp(o|er)nym|target", re.IGNORECASE)


def _naming(terms: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])({terms})(?![a-z])", re.IGNORECASE)


WORD_NAME = re.compile(
    r"(w|word|term|lemma|item)[ _.-]?[1-4a-d]?|concept|relatum|target|hyp(o|er)(nym)?",
    re.IGNORECASE,
)
ID_NAME = _naming(r"(pair|row|item)?id|index|idx|no|nr|number|unnamed|^#|^pair$|^row$")
SCORE_NAME = _naming(
    "mean|avg|average|gold|human|scores?|rating|sim|similarity|simlex|rel|relatedness|label"
)
RELATION_NAME = _naming("relation|label")
ASIDE_NAME = _naming(  # neither a word nor its score
    "sd|std|stdev|stddev|dev|deviation|var|variance|freq|frequency|count|n|rank|length|year|fold"
    "|split|pos|tag|class|category|type|relation|source|notes?|comments?"
)


class Table(NamedTuple):
    titles: list[Row]
    names: list[str]  # empty without a header
    rows: list[Row]

    def name(self, column: int) -> str:
        return self.names[column] if column < len(self.names) else ""


def usual_width(rows: list[Row]) -> int:
    late, every = (Counter(len(row.cells) for row in part) for part in (below_titles(rows), rows))
    return max(late, key=lambda width: (late[width], every[width]))


def _known_names(row: Row) -> int:
    return sum(bool(WORD_NAME.fullmatch(c) or SCORE_NAME.search(c)) for c in row.cells)


def _above_values(rows: list[Row], valued: list[int], width: int) -> tuple[int, bool]:
    """How many rows precede the data, and whether the last of them is a header."""
    last = next((column for column in valued if column >= 2), valued[-1])  # raters may be 1, 2, 3

    def is_data(row: Row) -> bool:
        return len(row.cells) >= min(width, 3) and any(
            is_value(row.at(c)) or _SPOILED_SCORE.fullmatch(row.at(c)) for c in valued if c <= last
        )

    numbered = [cell for cell in rows[0].cells if cell]
    if len(valued) < width and numbered == [str(n) for n in range(max(len(numbered), 3))]:
        return 1, True  # pandas names columns 0, 1, 2
    above = list(takewhile(lambda row: not is_data(row), rows[:-1][:_TITLE_ROWS]))
    wide = [i for i, row in enumerate(above) if len(row.cells) >= min(width, 3)]
    if not wide:
        return len(above), False
    return 1 + max(wide, key=lambda i: (_known_names(above[i]), len(above[i].cells) == width)), True


def _above_words(rows: list[Row], width: int) -> tuple[int, bool]:
    """With no values, only its names tell a header."""
    titles = len(list(takewhile(lambda row: len(row.cells) != width, rows[:_TITLE_ROWS])))
    cells = rows[titles].cells
    is_named = sum(bool(_PLAIN_WORD_NAME.fullmatch(cell)) for cell in cells) >= min(width, 4)
    is_labelled = any(map(RELATION_NAME.fullmatch, cells[2:])) and (
        width == 3 or _known_names(rows[titles]) >= 2
    )
    has_header = (is_named or is_labelled) and titles + 1 < len(rows)
    return titles + has_header, has_header


def _is_plain_header(row: Row) -> bool:
    has_score = any(map(SCORE_NAME.search, row.cells))
    return has_score and _known_names(row) >= 3 and all(number(c) is None for c in row.cells[:3])


def _titles_by_header(rows: list[Row]) -> int:
    """A title such as "Word similarity 353" looks like data, but a header below it tells."""
    for i, row in enumerate(rows[:-1][:_TITLE_ROWS]):
        if _is_plain_header(row):
            return i if all(len(above.cells) < len(row.cells) for above in rows[1:i]) else 0
    return 0


def _columns_named(rows: list[Row], name: str) -> set[int]:
    """Those that a user may mean by a number or a name."""
    if re.fullmatch(r"[1-9][0-9]{0,8}", name):
        return {int(name) - 1}
    top = (enumerate(row.cells) for row in rows[:_TITLE_ROWS] if name)
    return {column for cells in top for column, cell in cells if cell.lower() == name}


def _split(rows: list[Row], delimiter: str | None, score: str) -> Table:
    sample, width = below_titles(rows), usual_width(rows)
    valued = [
        column
        for column in sorted({*range(min(width, EXAMINED_COLUMNS)), *_columns_named(rows, score)})
        if mostly([is_value(row.at(column)) for row in sample])
    ]
    start, has_header = _above_values(rows, valued, width) if valued else _above_words(rows, width)
    if not has_header:
        # Several cells of one word each are a row that lacks something, not a title.
        titles = list(
            takewhile(
                lambda row: not delimiter or len(row.cells) == 1 or " " in "".join(row.cells),
                rows[:start],
            )
        )
        return Table(titles, [], rows[len(titles) :])
    header = rows[start - 1].cells
    body = [row for row in rows[start:] if row.cells != header] or rows[start:]  # joined files
    if delimiter is None and len(header) > max(len(row.cells) for row in body):
        return Table(rows[:start], [], body)  # names with spaces in them cannot be lined up
    if (
        len(header) == width - 1
        and number(body[0].cells[0]) == 1
        and WORD_NAME.fullmatch(header[0])
    ):
        header = ["", *header]  # R gives its row numbers no name
    return Table(rows[: start - 1], header, body)


def as_table(rows: list[Row], delimiter: str | None, comment: Row | None, score: str = "") -> Table:
    """`comment` is the last one above the rows, which may be their header.

    `score` names a column to examine, wherever it is.
    """
    if titles := _titles_by_header(rows):
        table = _split(rows[titles:], delimiter, score)
        return table._replace(titles=rows[:titles] + table.titles)
    table = _split(rows, delimiter, score)
    if comment and _is_plain_header(comment) and len(comment.cells) == usual_width(rows):
        return table._replace(names=table.names or comment.cells)
    return table
