"""Sort a column of text as the numbers or dates that it spells.

A *reading* is one way to understand a column, such as "day, month, year". Each task surveys which
readings fit its rows. The whole column is then sorted under the first that fits them all, so that
the order does not depend on how the rows were shared out. If none fits, it is sorted as text.
"""

import datetime
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordgauss.errors import WordgaussError
from wordgauss.text.items import GAPS

TEXT = "text"
_GIVEN_FORMAT = "--date-format"
_YEAR_FIRST = "%Y-%m-%d"
_GAP_MARKS = pa.array(GAPS)
# Text like this was meant as a number or a date, and would sort wrongly as text.
_QUANTITY = r"^[-+\p{Sc}\s]*[\d.,][\d.,\s]*[%\p{Sc}]?$|\d:\d\d|\d[-/.]\d\d?[-/.]\d|\s(19|20)\d\d\b"
_FIRST_TRIED = 50  # a reading that fits none of so many values is spared the rest


class _Read(NamedTuple):
    fits: np.ndarray  # [values]
    sort_keys: list[pa.Array]  # each [values]; they mean nothing where a value does not fit


Reading = Callable[[pa.Array], _Read]


def _are_digits(texts: pa.Array) -> bool:
    """Tells the usual case, which is spared the patterns."""
    return bool(pc.all(pc.ascii_is_decimal(texts)).as_py())


def _exact(numbers: pa.Array) -> pa.Array:
    """Floats would merge long ids, and times in nanoseconds."""
    for kind in (pa.int64(), pa.decimal256(76, 38)):
        with suppress(pa.ArrowInvalid):
            return numbers.cast(kind)
    return numbers.cast(pa.float64())


def _numbers(texts: pa.Array, point: str, thousands: str) -> _Read:
    """Reads numbers with one decimal mark, and perhaps one of some marks between thousands."""
    if _are_digits(texts):
        return _Read(np.ones(len(texts), bool), [_exact(texts)])
    thousands = f"[{thousands} '\u2019\u00a0\u202f]"
    whole = rf"(\d+|\d{{1,3}}({thousands}\d{{3}})+)"
    pattern = rf"^[-+]?({whole}([{point}]\d*)?|[{point}]\d+)([eE][-+]?\d\d?)?$"
    fits = pc.match_substring_regex(texts, pattern)
    plain = pc.replace_substring_regex(pc.if_else(fits, texts, "0"), thousands, "")
    return _Read(np.asarray(fits), [_exact(pc.replace_substring(plain, point, "."))])


_MONTHS = pa.array(
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
)
_SPACES = r"[\s\x{a0}\x{202f}]"
_DAY = r"(?P<day>\d\d?)"
_MONTH = r"(?P<month>\d\d?)"
_MONTH_NAME = r"(?P<month_name>[a-z]{3})[a-z]*\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?P<fraction>[.,]\d+)?)?"
    rf"(?:{_SPACES}*(?P<half>[ap])\.?m\.?)?"
    r"(?: ?(?:z|utc|gmt))?(?: ?(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?"
)
_AND_TIME = rf"(?:(?:t|,?{_SPACES}+(?:at )?){_TIME})?"
_DATES = {  # by the nearest --date-format
    _YEAR_FIRST: rf"(?P<year>\d{{4}})[-/.]{_MONTH}(?:[-/.]{_DAY})?{_AND_TIME}",
    "%d/%m/%Y": rf"{_DAY}[-/.]{_MONTH}[-/.]{_YEAR}{_AND_TIME}",
    "%m/%d/%Y": rf"{_MONTH}[-/]{_DAY}[-/]{_YEAR}{_AND_TIME}",
    "%y-%m-%d": rf"(?P<year>\d\d)-{_MONTH}-{_DAY}{_AND_TIME}",
    "%d %b %Y": rf"{_WEEKDAY}{_DAY}(?:st|nd|rd|th|\.)?[- ]{_MONTH_NAME},?[- ]{_YEAR}{_AND_TIME}",
    "%b %d, %Y": rf"{_WEEKDAY}{_MONTH_NAME} {_DAY}(?:st|nd|rd|th)?,? {_YEAR}{_AND_TIME}",
    "%a %b %d %X %Y": rf"{_WEEKDAY}{_MONTH_NAME} +{_DAY} {_TIME} {_YEAR}",
    "%X": _TIME,
}
_CENTURY_TURN = 69  # two-digit years from this one on are of the 1900s, as POSIX has it


def _dates(texts: pa.Array, form: str) -> _Read:
    """Reads dates and times. One without a zone is taken to be in UTC."""
    if _are_digits(texts):
        return _Read(np.zeros(len(texts), bool), [])
    if form == _YEAR_FIRST:
        with suppress(pa.ArrowInvalid):  # Arrow reads the plainest ones much faster
            return _Read(np.ones(len(texts), bool), [texts.cast(pa.timestamp("us"))])
    found = pc.extract_regex(pc.ascii_lower(texts), f"^{_DATES[form]}$")
    parts = dict(zip((field.name for field in found.type), found.flatten(), strict=True))

    def number(name: str, default: int = 0) -> np.ndarray:
        if name not in parts:
            return np.full(len(texts), default)
        digits = pc.if_else(pc.equal(parts[name], ""), None, parts[name])
        return digits.cast(pa.int64()).fill_null(default).to_numpy()

    def is_letter(name: str, letter: str) -> np.ndarray:
        return np.asarray(pc.equal(parts[name], letter).fill_null(False))

    year = number("year")
    year = np.select([year < _CENTURY_TURN, year < 100], [year + 2000, year + 1900], year)
    month = number("month", default=1)
    if "month_name" in parts:
        month = pc.index_in(parts["month_name"], _MONTHS).fill_null(-1).to_numpy() + 1
    day = number("day", default=1)
    hour = number("hour")
    hour = np.where(is_letter("half", "a"), hour % 12, hour)
    hour = np.where(is_letter("half", "p"), hour % 12 + 12, hour)
    zone_minutes = 60 * number("zone_hour") + number("zone_minute")
    zone_minutes = np.where(is_letter("sign", "-"), -zone_minutes, zone_minutes)

    first_of_month = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    days = first_of_month.astype("datetime64[D]").astype(np.int64) + day - 1
    minutes = 60 * (24 * days + hour) + number("minute") - zone_minutes
    seconds = 60 * minutes + number("second")
    # Without their mark and their last zeros, the decimals sort as text.
    decimals = pc.utf8_rtrim(pc.utf8_ltrim(parts["fraction"], ".,"), "0")
    fits = np.asarray(found.is_valid()) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    return _Read(fits, [pa.array(seconds), decimals.fill_null("")])


def _dates_as_given(texts: pa.Array, date_format: str) -> _Read:
    def parsed(text: str) -> datetime.datetime | None:
        try:
            return datetime.datetime.strptime(text, date_format)
        except ValueError:
            return None

    moments = pa.array(map(parsed, texts.to_pylist()), pa.timestamp("us"))
    return _Read(np.asarray(moments.is_valid()), [moments])


_NUMBERS: dict[str, Reading] = {
    "1,234.5": partial(_numbers, point=".", thousands=","),
    "1.234,5": partial(_numbers, point=",", thousands="."),
}


def _readings(date_format: str | None) -> dict[str, Reading]:
    """Returns the readings by name, the most likely first."""
    readings = _NUMBERS | {form: partial(_dates, form=form) for form in _DATES}
    if date_format:
        return {_GIVEN_FORMAT: partial(_dates_as_given, date_format=date_format), **readings}
    return readings


class Survey(TypedDict):
    """What a task found in its share of a column. But for `gaps`, it counts distinct values."""

    values: int  # other than the marks of a gap
    quantities: int
    fitting: dict[str, int]  # by reading
    misfits: dict[str, str]  # by reading, a value that it does not fit
    example: str | None
    gaps: int  # rows with a mark of one
    gap_mark: str | None


def surveyed(texts: pa.Array | pa.ChunkedArray, date_format: str | None) -> Survey:
    is_gap = pc.is_in(texts, _GAP_MARKS)
    gaps = texts.filter(is_gap)
    values = texts.filter(pc.invert(is_gap)).unique().drop_null()
    survey = Survey(
        values=len(values),
        quantities=pc.sum(pc.match_substring_regex(values, _QUANTITY), min_count=0).as_py(),
        fitting={},
        misfits={},
        example=values[0].as_py() if len(values) else None,
        gaps=len(gaps),
        gap_mark=gaps[0].as_py() if len(gaps) else None,
    )
    if len(values) == 0:
        return survey
    for name, read in _readings(date_format).items():
        fits = read(values[:_FIRST_TRIED]).fits
        if fits.any():
            fits = read(values).fits
        survey["fitting"][name] = int(fits.sum())
        if not fits.all():
            survey["misfits"][name] = values[int(fits.argmin())].as_py()
    return survey


class Ordering(NamedTuple):
    """How a whole column is sorted."""

    reading: str
    date_format: str | None = None

    def without_gaps(self, texts: pa.Array) -> pa.Array:
        """Among numbers and dates, a mark such as NA becomes null."""
        if self.reading == TEXT:
            return texts
        return pc.if_else(pc.is_in(texts, _GAP_MARKS), None, texts)

    def ranks(self, texts: pa.Array, are_names: bool = False) -> np.ndarray:
        """Returns a number for each value that sorts as it does. Gaps come last, and tie.

        If the values `are_names`, 007 and 7 do not tie, though 7 and 7.0 still do.
        """
        encoded = self.without_gaps(texts).dictionary_encode()
        distinct = encoded.dictionary
        if len(distinct) == 0:
            return np.zeros(len(texts), np.int64)
        sort_keys = [distinct]
        if self.reading != TEXT:
            sort_keys = _readings(self.date_format)[self.reading](distinct).sort_keys
        if are_names and self.reading in _NUMBERS:
            sort_keys.append(pc.replace_substring_regex(distinct, r"[.,]0*$", ""))

        table = pa.table(sort_keys, names=[str(n) for n in range(len(sort_keys))])
        order = pc.sort_indices(table, [(name, "ascending") for name in table.column_names])
        is_new = np.zeros(len(distinct), bool)  # in that order: it differs from the one before
        for key in sort_keys:
            in_order = key.take(order)
            is_new[1:] |= np.asarray(pc.not_equal(in_order[1:], in_order[:-1]))
        ranks = np.full(len(distinct) + 1, len(distinct))  # the last is the gaps'
        ranks[order.to_numpy()] = is_new.cumsum()
        return ranks[encoded.indices.fill_null(len(distinct)).to_numpy()]


def _fitting_all(surveys: Sequence[Survey], date_format: str | None) -> list[str]:
    misfitting = {name for survey in surveys for name in survey["misfits"]}
    return [name for name in _readings(date_format) if name not in misfitting]


def _two_dates(fitting: list[str], surveys: Sequence[Survey], column: str) -> str | None:
    """Describes the doubt, if the column is dates in two ways."""
    if len(fitting) < 2 or fitting[0] not in _DATES:
        return None
    example = next(survey["example"] for survey in surveys if survey["example"])
    return (
        f"the dates in {column}, such as {example!r}, may be {fitting[0]} or {fitting[1]}; "
        "pass --date-format with the pattern of the whole value"
    )


def key_ordering(
    surveys: Sequence[Survey], column: str, date_format: str | None, say: Callable[[str], None]
) -> Ordering:
    """Chooses how the keys sort. That moves only whole lines, so a doubt is no error."""
    fitting = _fitting_all(surveys, date_format)
    if not fitting:
        marked = [survey for survey in surveys if survey["gaps"]]
        if marked:
            say(
                f"warning: {sum(survey['gaps'] for survey in marked):,} row(s) have a key such as "
                f"{marked[0]['gap_mark']!r} in {column}, and are grouped by it; "
                "if it stands for no key, leave those cells empty"
            )
        return Ordering(TEXT)
    doubt = _two_dates(fitting, surveys, column)
    if doubt:
        say(f"warning: {doubt}")
    return Ordering(fitting[0], date_format)


def item_ordering(surveys: Sequence[Survey], column: str, date_format: str | None) -> Ordering:
    """Chooses how the items of a line sort, and refuses to guess."""
    fitting = _fitting_all(surveys, date_format)
    if date_format and _GIVEN_FORMAT not in fitting:
        misfit = _a_misfit(surveys, _GIVEN_FORMAT)
        raise WordgaussError(f"{column} has {misfit!r}, which is not --date-format {date_format}")
    if fitting:
        doubt = _two_dates(fitting, surveys, column)
        if doubt:
            raise WordgaussError(doubt)
        return Ordering(fitting[0], date_format)
    quantities = sum(survey["quantities"] for survey in surveys)
    if 2 * quantities < sum(survey["values"] for survey in surveys):
        return Ordering(TEXT)
    nearest = max(
        _readings(None), key=lambda name: sum(one["fitting"].get(name, 0) for one in surveys)
    )
    raise WordgaussError(
        f"{column} seems to hold numbers or dates, but {_a_misfit(surveys, nearest)!r} is not "
        "read as one with the rest; mend that value, or pass --date-format with their pattern"
    )


def _a_misfit(surveys: Sequence[Survey], reading: str) -> str:
    misfit = next(one["misfits"][reading] for one in surveys if reading in one["misfits"])
    return misfit[:60]
