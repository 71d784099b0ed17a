"""Tell from a corpus's words that its language needs another option."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from wordgauss.text.segmenters import SEGMENTERS
from wordgauss.text.tokenizers import Rules

# Thresholds for warnings, which change no dataset.
_LEAST_SHARE = 0.01  # of the corpus's characters; a few quotations are no cause for a warning
_TURKISH_SHARE = 0.05  # in words with ı; less would warn of texts that only quote Turkish


class Script(NamedTuple):
    """One that is written without spaces."""

    pattern: str
    clause_length: int  # few of its words are this long, and most of its clauses are


_SCRIPTS = {
    "Japanese": Script(r"\p{Hiragana}", 5),
    "Chinese": Script(r"^[^\p{Hiragana}\p{Katakana}]*\p{Han}[^\p{Hiragana}\p{Katakana}]*$", 4),
    "Thai": Script(r"\p{Thai}", 9),
    "Lao": Script(r"\p{Lao}", 9),
    "Khmer": Script(r"\p{Khmer}", 12),
    "Burmese": Script(r"\p{Myanmar}", 12),
    "Tibetan": Script(r"\p{Tibetan}", 16),
    "Javanese or Balinese": Script(r"[\p{Javanese}\p{Balinese}]", 12),
    "Tai": Script(r"[\p{Tai_Tham}\p{Tai_Le}\p{New_Tai_Lue}\p{Tai_Viet}]", 12),
    "Yi": Script(r"\p{Yi}", 5),
}


def script_tally(counts: pa.Table, rules: Rules) -> dict[str, int]:
    """Of words with their counts: the characters in each script, and in its overlong words."""
    lengths = pc.utf8_length(counts["word"])
    words = counts.append_column("length", lengths)
    words = words.append_column("characters", pc.multiply(lengths, counts["count"]))

    def characters(table: pa.Table) -> int:
        return pc.sum(table["characters"], min_count=0).as_py()

    tally = {"characters": characters(words)}
    words = words.filter(pc.invert(pc.string_is_ascii(words["word"])))
    if rules.phrases:
        words = words.filter(pc.invert(pc.match_substring(words["word"], " ")))
    tally["Turkish"] = characters(words.filter(pc.match_substring(words["word"], "ı")))
    for name, (pattern, clause_length) in _SCRIPTS.items():
        own = words.filter(pc.match_substring_regex(words["word"], pattern))
        clauses = own.filter(pc.greater_equal(own["length"], clause_length))
        if name == "Tibetan" and rules.cuts_at_symbols:
            clauses = own  # the mark between its syllables is a symbol, so none is a whole word
        tally |= {name: characters(own), f"{name} clauses": characters(clauses)}
    return tally


def hints(tally: Counter[str], rules: Rules) -> Iterator[str]:
    for name in _SCRIPTS:
        least = max(tally[name] / 2, _LEAST_SHARE * tally["characters"])
        if name == "Chinese":  # Japanese has runs of the same characters
            least = max(least, tally["Japanese"])
        if tally[f"{name} clauses"] > least and name.lower() != rules.tokenizer:
            remedy = (
                f"pass --tokenizer {name.lower()}"
                if name.lower() in SEGMENTERS
                else "put spaces between its words first, and pass --tokenizer whitespace"
            )
            yield f"this looks like unsegmented {name}; {remedy}"
    if rules.letter_case == "lower" and tally["Turkish"] > _TURKISH_SHARE * tally["characters"]:
        yield "this looks like Turkish, in which the capital of ı is I; pass --case turkish"
