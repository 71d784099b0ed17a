"""Choose a word list's columns: by option, by name, or by what they hold. A doubt is refused."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from wordgauss.errors import WordgaussError
from wordgauss.evaluation.cells import MARKED, RELATION, NotAListError, mostly, number, spread
from wordgauss.evaluation.headers import (
    ASIDE_NAME,
    EXAMINED_COLUMNS,
    ID_NAME,
    RELATION_NAME,
    SCORE_NAME,
    WORD_NAME,
    Table,
    usual_width,
)

_TAGS = "[nvjars]|noun|verb|adj|adv|propn|nn[sp]?|vb[dgnpz]?|jj|rb"
TAG_SUFFIX = re.compile(rf"(?<=.)[-_/.#|:]({_TAGS})([.#]\d+)?$", re.IGNORECASE)  # otter-n
_NO_WORD = re.compile(
    rf"{_TAGS}|nouns|verbs|adjectives?|adverbs?|train|test|val|dev|[a-z]|\W+", re.IGNORECASE
)
_PHRASE_WORDS = 6  # a longer cell is prose; not tuned
_SCWS_WORDS, _SCWS_CONTEXTS, _SCWS_SCORE = [1, 3], [5, 6], 7  # the columns of SCWS's file


class Layout(NamedTuple):
    """What the user says of a list. A column is its name, or its number from 1."""

    word_columns: Sequence[str | int] = ()
    score_column: str | int | None = None
    positive_labels: Sequence[str] = ()


def _stem(text: str) -> str:
    return text.rstrip("0123456789")


def _place_in_row(name: str) -> tuple[bool, str]:
    """Entailment runs from word1 to word2, and from the narrower word to the broader."""
    ordinal = re.search(r"(?<!wor)(?<!lemm)[1-4a-d]$", name)
    return name.startswith(("hyper", "relatum", "target")), ordinal[0] if ordinal else ""


def _doubt(scores: Sequence[int | None]) -> type[WordgaussError]:
    """Running text has numbers too, so only a score in the usual place proves a list."""
    return WordgaussError if 2 in scores or 3 in scores else NotAListError


class Columns:
    def __init__(self, file: object, table: Table, layout: Layout) -> None:
        self._file, self._table, self._layout = file, table, layout
        sample, width = spread(table.rows), min(usual_width(table.rows), EXAMINED_COLUMNS)
        self._cells = [[row.at(column) for row in sample] for column in range(width)]
        self.width = width
        self._given = [self._find(column) for column in layout.word_columns]
        self._named = [c for c in range(width) if WORD_NAME.fullmatch(table.name(c))]
        kinds = {c: self._kind(c) for c in range(width) if c not in self._given}
        self._numbers, self._texts, self.relations, self.contexts = (
            [column for column in kinds if kinds[column] == kind]
            for kind in ("number", "text", "relation", "context")
        )

    def _kind(self, column: int) -> str | None:
        cells = self._cells[column]
        if not mostly(cells):
            return None
        if mostly([MARKED.search(cell) for cell in cells]):
            return "context"
        if mostly([number(cell) is not None for cell in cells]):
            return "number"
        is_labelled = mostly([RELATION.fullmatch(cell) for cell in cells])
        if column not in self._named and column > 0 and is_labelled:
            return "relation"
        return None if mostly([cell.count(" ") >= _PHRASE_WORDS for cell in cells]) else "text"

    def describe(self, columns: Sequence[int]) -> str:
        """Each by its number, with its name or else its first cell."""
        shown = [(c, self._table.name(c) or self._table.rows[0].at(c)) for c in columns[:8]]
        return ", ".join(f"{c + 1} ({text[:40]})" for c, text in shown) + ", ..." * (
            len(columns) > 8
        )

    def _find(self, column: str | int) -> int:
        wanted, names = str(column).strip().lower(), [name.lower() for name in self._table.names]
        width = max(len(row.cells) for row in self._table.rows)
        if re.fullmatch(r"[0-9]{1,9}", wanted) and 1 <= int(wanted) <= width:
            return int(wanted) - 1
        if names.count(wanted) == 1:
            return names.index(wanted)
        fault = "several columns named" if wanted in names else "no column"
        raise WordgaussError(
            f"{self._file} has {fault} {column}; its columns are {self.describe(range(width))}"
        )

    def _counts_rows(self, column: int) -> bool:
        cells = [row.at(column) for row in self._table.rows]
        counts = [number(cell[len(_stem(cell)) :]) for cell in cells]
        return (
            len(set(map(_stem, cells))) == 1
            and counts[0] in (0, 1)
            and all(a is not None and b == a + 1 for a, b in pairwise(counts))
        )

    def _is_id(self, column: int) -> bool:
        """By its name; without one, by distinct whole numbers in front of the words."""
        name, cells = self._table.name(column), self._cells[column]
        if name and not name.isdigit():
            return bool(ID_NAME.search(name)) and not SCORE_NAME.search(name)
        if self._table.names and not name and column == 0:  # pandas' index
            return True
        if sum(text > column for text in [*self._texts, *self._given]) < 2:
            return False
        is_distinct = all(map(str.isdigit, cells)) and len(set(cells)) == len(cells)
        has_rival = len(self._numbers) > 1 or bool(self.relations)
        return column in self._numbers and is_distinct and (has_rival or self._counts_rows(column))

    def _numeric_words(self) -> list[int]:
        """Words may be numbers, such as product ids."""
        if self._given or len(self._texts) >= 2 or len(self._numbers) + len(self._texts) < 3:
            return []
        if len(self._named) == 2:
            return self._named
        columns = [c for c in sorted(self._numbers + self._texts) if not self._is_id(c)]
        if len(columns) > 3 and len(self._table.rows) > 1 and self._counts_rows(columns[0]):
            raise self._doubt_of_words(columns, 2, None)
        return columns[:2]

    def _named_score(self, columns: list[int]) -> list[int]:
        names = {column: self._table.name(column).lower() for column in columns}
        stems = Counter(map(_stem, names.values()))
        raters = [c for c, name in names.items() if name != _stem(name) and stems[_stem(name)] > 1]
        likely = [c for c in columns if c not in raters and not ASIDE_NAME.search(names[c])]
        likely = [c for c in likely if SCORE_NAME.search(names[c])] or likely
        if not likely:
            return columns
        # The first also stands for its variants, such as AVG_SCORE_0_10 or HyperLex's SCORES..
        first = names[likely[0]]
        rivals = [
            c
            for c in likely[1:]
            if not (names[c].startswith((first, "scores")) or first.startswith(names[c]))
        ]
        return [likely[0], *rivals]

    def _unnamed_score(self, columns: list[int]) -> list[int]:
        """The first number after the words, unless it counts rows or the last is the mean."""
        if len(self._table.rows) > 2:
            columns = [c for c in columns if not self._counts_rows(c)] or columns
        if columns[0] < max((self._given or self._numeric_words() or self._texts)[:2], default=0):
            return columns
        rows = [[number(row.at(c)) or 0.0 for c in columns] for row in spread(self._table.rows)]
        ends_in_mean = len(columns) > 2 and all(
            abs(sum(row[:-1]) / len(row[:-1]) - row[-1]) <= 0.051 for row in rows
        )
        starts_with_mean = all(abs(sum(r[1:]) - r[0] * len(r[1:])) <= 0.051 * len(r) for r in rows)
        return columns[-1:] if ends_in_mean and not starts_with_mean else columns[:1]

    def score(self) -> int | None:
        """The column of scores or labels."""
        if self._layout.score_column is not None:
            return self._find(self._layout.score_column)
        if self.contexts == _SCWS_CONTEXTS and not self._table.names:
            return _SCWS_SCORE
        if wanted := {label.lower() for label in self._layout.positive_labels}:
            found = [
                column
                for column in self.relations or self._texts + self._numbers
                if any(row.at(column).lower() in wanted for row in self._table.rows)
            ] or self.relations
        else:
            words = self._numeric_words()
            found = [c for c in self._numbers if c not in words and not self._is_id(c)]
            if len(found) > 1:
                is_named = any(
                    not self._table.name(c).isdigit() for c in found if self._table.names
                )
                found = (self._named_score if is_named else self._unnamed_score)(found)
            if self.relations and all(ASIDE_NAME.search(self._table.name(c)) for c in found):
                found = self.relations
            found = found or [c for c in self._texts if RELATION_NAME.search(self._table.name(c))]
        if len(found) > 1:
            raise _doubt(found)(
                f"{self._file}: the score may be in column {self.describe(found)}; "
                "name one with --score-column"
            )
        return found[0] if found else None

    def _doubt_of_words(self, columns: list[int], count: int, score: int | None) -> WordgaussError:
        return _doubt([score])(
            f"{self._file}: cannot tell which {count} of columns {self.describe(columns)} hold the "
            f"words; name them with --word-columns {','.join('ABCD'[:count])}"
        )

    def word_count(self) -> int:
        """How many columns seem to hold words, in a list with no score."""
        is_even = mostly([len(row.cells) == self.width for row in spread(self._table.rows)])
        return len(self._given or self._named or self._texts) if is_even else 0

    def words(self, count: int, score: int | None) -> list[int]:
        if self._given:
            if len({*self._given} - {score}) != count or len(self._given) != count:
                raise WordgaussError(
                    f"{self._file}: --word-columns takes {count} columns, other than the score's"
                )
            return self._given
        if self.contexts == _SCWS_CONTEXTS and count == 2:
            return _SCWS_WORDS
        if len(self._named) == count and score not in self._named:
            return sorted(self._named, key=lambda c: _place_in_row(self._table.name(c).lower()))
        found = [column for column in self._texts if column != score]
        if len(found) < count:
            others = range(self.width)
            found = [c for c in others if c != score and any(self._cells[c]) and not self._is_id(c)]
            if len(found) >= count and (self._numeric_words() or len(found) == count):
                return found[:count]
        return self._narrowed(found, count, score)

    def _narrowed(self, found: list[int], count: int, score: int | None) -> list[int]:
        """Set aside, surest sign first, the columns that do not hold the words."""
        signs: list[Callable[[int], object]] = [
            lambda c: self._is_id(c) or ASIDE_NAME.search(self._table.name(c)),
            lambda c: all(map(_NO_WORD.fullmatch, filter(None, self._cells[c]))),
            lambda c: not mostly([TAG_SUFFIX.search(cell) for cell in self._cells[c]]),
            lambda c: score is not None and c > score and score not in self.relations,
            lambda c: c == found[0] and len(self._table.rows) > 2 and self._counts_rows(c),
            lambda c: c == 1 and score == 2 and self._is_class_of_first(),
            lambda c: c == found[-1] and self._is_category(c, found[:-1]),
        ]
        for is_aside in signs:
            if len(kept := [column for column in found if not is_aside(column)]) >= count:
                found = kept
        if len(found) != count:
            raise self._doubt_of_words(found or list(range(self.width)), count, score)
        return found

    def _is_class_of_first(self) -> bool:
        """In BLESS a word returns in many rows, always with its class beside it."""
        words, classes = self._cells[:2]
        return len(set(zip(words, classes, strict=True))) == len(set(words)) <= len(words) / 2

    def _is_category(self, column: int, others: list[int]) -> bool:
        return all(len(set(self._cells[column])) < len(set(self._cells[c])) for c in others)
