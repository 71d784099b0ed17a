"""Lists that a program has written into a cell as text, such as ['rye bread', 'eggs'].

Python, NumPy, JSON, R, Spark and PostgreSQL each have their own way. No one parser reads them all:
to Python's, NumPy's ['a' 'b'] is the one item ab.
"""

import codecs
import json
import re
from contextlib import suppress

from wordgauss.errors import WordgaussError
from wordgauss.text.items import tidied

Item = str | int | None

_BRACKETS = (("[", "]"), ("(", ")"), ("{", "}"), ("c(", ")"), ("set(", ")"), ("frozenset({", "})"))
OPENINGS = tuple(opening for opening, _ in _BRACKETS)
_SURELY_LISTS = ("['", '["', "[]")
_GAPS = ("nan", "NaN", "None", "null", "NULL", "NA", "<NA>")
_ELLIPSIS = "..."  # NumPy writes this for all but six items of a long array

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,37})(\.0?)?")  # a gap turns a list's ids to floats
_LITERAL = rf"{_QUOTED}|-?[0-9]++(?:\.0?)?|{'|'.join(_GAPS)}|\.\.\."
# Each of these matches an item and the separator after it. The item is its one filled group.
_LITERAL_ITEM = re.compile(
    rf"\s*+(?:np\.\w+\(({_LITERAL})\)|u?({_LITERAL}))(?:\s*+,\s*+|\s++|$)", re.DOTALL
)
_BARE_ITEM = re.compile(r"""\s*+(?:("(?:[^"\\]|\\.)*+")\s*+|([^,\[\]{}"]++))(?:,|$)""", re.DOTALL)
_NESTED = re.compile(r"""\[\s*[\[{(]\s*['"0-9]""")


def _inside(text: str) -> str | None:
    """Returns what lies between a list's brackets."""
    for opening, closing in _BRACKETS:
        if text.startswith(opening) and text.endswith(closing):
            return text[len(opening) : -len(closing)].strip()
    return None


def _spellings(inside: str, item: re.Pattern[str]) -> list[str] | None:
    """Returns each item as it is written, or None unless such items are all that there is."""
    spellings = []
    position = 0
    while position < len(inside):
        found = item.match(inside, position)
        if not found:
            return None
        spellings.append((found[1] or found[2]).strip())
        position = found.end()
    return spellings


def _unquoted(spelling: str) -> str:
    text = spelling[1:-1]
    if "\\" not in text:
        return text
    with suppress(ValueError):
        return json.loads(spelling)  # only JSON writes an emoji as two escapes
    with suppress(ValueError, DeprecationWarning):
        return codecs.decode(text.encode("latin-1", "backslashreplace"), "unicode_escape")
    return text


def _item(spelling: str) -> Item:
    if re.fullmatch(_QUOTED, spelling, re.DOTALL):
        return tidied(_unquoted(spelling))
    if spelling in _GAPS:
        return None
    number = _WHOLE_NUMBER.fullmatch(spelling)
    return int(number[1]) if number else tidied(spelling)


def written_list(text: str, is_expected: bool) -> list[Item] | None:
    """Returns the items of a text that is a written list, and None for any other text.

    Unless a list `is_expected`, a text such as [sic] or (1) is not taken for one.
    """
    text = text.strip()
    inside = _inside(text)
    if inside is None:
        return None
    spellings = _spellings(inside, _LITERAL_ITEM)
    if spellings and _ELLIPSIS in spellings[1:-1] and text.startswith("["):
        raise WordgaussError(
            f"the list {text[:60]!r} was cut short when it was saved; save lists as Parquet or JSON"
        )
    if is_expected:
        if _NESTED.match(text):
            raise WordgaussError(
                f"the list {text[:60]!r} holds lists or objects; an item must be text or a whole "
                "number, and --text-column COLUMN.FIELD takes one from each object"
            )
        if spellings is None and text.startswith(("[", "{")):
            spellings = _spellings(inside, _BARE_ITEM)
    elif spellings is not None and len(spellings) < 2 and not text.startswith(_SURELY_LISTS):
        return None
    if spellings is None:
        return None
    return list(map(_item, spellings))
