"""Tell from each task's first lines that the corpus needs another option."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypedDict

from wordgauss.settings import PrepareSettings
from wordgauss.text.prefixes import PREFIXES, prefix_pattern
from wordgauss.text.tokenizers import Unit

# Thresholds for warnings, which change no dataset. None is tuned.
_SAMPLED_LINES = 5000  # of a task; among so many rows of orders, products come again
_SAMPLED_CHARACTERS = 200  # of a line
_LEAST_LINES = 3  # fewer show no habit
_PREFIXED_SHARE = 0.4  # under half, since a chat's messages may span lines
_ITEM_WORDS = 5  # on average, the name of a product has fewer
_FRAGMENT_WORDS = 2  # lines of no more are hardly text, even if none comes twice
_DISTINCT_ITEMS = 0.75  # the share of a sample of items, at most; sentences seldom come twice
# A column with such a name holds text, however short and alike its cells are, as in a chat.
_TEXT_NAMES = ("text", "body", "content", "message", "comment", "review", "sentence")


class LineSample(TypedDict):
    """Counts over the first lines of text that a task read."""

    lines: int
    distinct: int
    words: int
    sentences: int  # lines that end as one does
    divided: int  # lines with a mark that could stand between items
    prefixed: dict[str, int]  # by the name of a prefix
    examples: dict[str, str]  # of each such prefix


def sampling(units: Iterable[Unit | None], sample: list[str]) -> Iterator[Unit | None]:
    """Passes the units on, and adds the start of the first texts to `sample`."""
    units = iter(units)
    for unit in islice(units, _SAMPLED_LINES):
        if isinstance(unit, str) and unit and not unit.isspace():
            sample.append(unit[:_SAMPLED_CHARACTERS].rstrip())
        yield unit
    yield from units


def described(lines: list[str]) -> LineSample:
    sample = LineSample(
        lines=len(lines),
        distinct=len(set(lines)),
        words=sum(len(line.split()) for line in lines),
        sentences=sum(line.endswith((".", "!", "?", "。")) for line in lines),
        divided=sum(any(mark in line for mark in ",;|") for line in lines),
        prefixed={},
        examples={},
    )
    for name in PREFIXES:
        found = list(filter(None, map(prefix_pattern(name).match, lines)))
        if found:
            sample["prefixed"][name] = len(found)
            sample["examples"][name] = found[0][0]
    return sample


def _prefix_warning(samples: Sequence[LineSample], lines: int) -> str | None:
    for name, prefix in PREFIXES.items():
        prefixed = sum(sample["prefixed"].get(name, 0) for sample in samples)
        if prefixed < _PREFIXED_SHARE * lines:
            continue
        example = next(one["examples"][name] for one in samples if name in one["examples"])
        how_many = "most" if 2 * prefixed > lines else "many"
        warning = (
            f"{how_many} lines start with {prefix.description}, such as {example[:60]!r}, which "
            f"is learned as words; pass --strip-prefix {name} to remove it"
        )
        if name == "number":
            warning += ", or --group-by 1 if it names an order or a session"
        return warning
    return None


def _are_items(samples: Sequence[LineSample], lines: int, column: str) -> bool:
    """Tells whether a column's cells are a word or two, or are short names that come again."""
    words = sum(sample["words"] for sample in samples)
    distinct = sum(sample["distinct"] for sample in samples)
    sentences = sum(sample["sentences"] for sample in samples)
    if words == lines:
        return True
    if column.rpartition(".")[2].casefold() in _TEXT_NAMES:
        return False
    if 2 * sentences > lines or words > _ITEM_WORDS * lines:
        return False
    return words <= _FRAGMENT_WORDS * lines or distinct <= _DISTINCT_ITEMS * lines


def line_warnings(samples: Sequence[LineSample], settings: PrepareSettings) -> Iterator[str]:
    lines = sum(sample["lines"] for sample in samples)
    if lines < _LEAST_LINES or settings.format == "text":
        return
    are_items = settings.text_column and _are_items(samples, lines, settings.text_column)
    is_divided = 2 * sum(sample["divided"] for sample in samples) > lines
    if settings.text_column and is_divided and (are_items or settings.tokenizer == "none"):
        yield (
            f"the cells of {settings.text_column!r} are cut at spaces, and most hold a comma, a "
            "semicolon or a bar; if those stand between items, pass --format baskets, or make each "
            "cell a list"
        )
        return
    if are_items:
        yield (
            f"the cells of {settings.text_column!r} look like items, and each is read as a line "
            "of its own; pass --group-by with the column of their order, user or session"
        )
        return
    warning = _prefix_warning(samples, lines)
    if warning:
        yield warning
