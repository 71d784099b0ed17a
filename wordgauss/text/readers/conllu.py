"""CoNLL-U and its relatives: a word a line, with a blank line after each sentence."""

import re

from wordgauss.text.readers.lines import Rows
from wordgauss.text.readers.source import Source

# A range stands for the words that follow it, and a decimal for a word that is not in the text.
_ID = re.compile(r"\d+([-.]\d+)?")
_FIRST_ROW = re.compile(r"1(-\d+)?((\t[^\t]+){9,}|(\t\S+){3,}|( +\S+){5} +(\d+|_)( +\S+){3})")
_TAGGED = re.compile(r"\S+([ \t]+\S+){0,9}[ \t]+(O|[BIES]-[\w-]+)")


def _first_rows(source: Source) -> list[str]:
    lines = source.opening.split("\n", 200)
    return [line.strip() for line in lines[:-1] or lines if line.strip() and line[0] != "#"][:20]


def _has_words_first(rows: list[str]) -> bool:
    """As in CoNLL-2003, whose rows have no number and end with a tag such as B-PER."""
    is_numbered = [row.split(None, 1)[0] for row in rows[:2]] == ["1", "2"]
    return len(rows) > 1 and not is_numbered and all(map(_TAGGED.fullmatch, rows))


def is_plainly_conll(source: Source) -> bool:
    rows = _first_rows(source)
    if rows and _FIRST_ROW.fullmatch(rows[0]) and re.search(r"[^\W\d]", rows[0]):
        return all(_ID.fullmatch(row.split()[0]) for row in rows)
    return _has_words_first(rows)


def rows(source: Source) -> Rows:
    has_words_first = _has_words_first(_first_rows(source))
    as_given = source.settings.tokenizer == "none"
    forms: list[str] = []
    for number, line in source.records(Source.lines, str.isspace):
        row = (line or "").strip()
        fields = row.split("\t" if "\t" in row else None, 2)
        if forms and (not row or (fields[0] == "1" and not has_words_first)):
            yield forms if as_given else " ".join(forms)
            forms = []
        if not row or fields[0] == "-DOCSTART-":
            continue
        if has_words_first and _TAGGED.fullmatch(row):
            forms.append(fields[0])
        elif row.startswith("#"):
            continue
        elif len(fields) < 3 or not _ID.fullmatch(fields[0]) or not fields[1]:
            raise source.fault(number, "not a CoNLL-U row: a number, a word and its annotations")
        elif fields[0].isdecimal():
            forms.append(fields[1])
