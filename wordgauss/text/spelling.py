"""The one stored form of a word that can be written in several ways."""

import re
import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

from wordgauss.text import marks

# 1 is NFKC and lower-casing, with no exceptions. 2 ends a word at every mark; see `marks`.
VERSION = 3

_JOINERS = re.compile("[\u00ad\u2060]")  # soft hyphen and word joiner
_VARIATION_SELECTORS = re.compile("[\u034f\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_TRADE_MARKS = re.compile("[™℠]")  # NFKC would add their letters to the word
# NFKC would turn these into what no keyboard gives, or into another word: nº to no, 10² to 102.
_AS_TYPED = re.compile(
    "([ªº\u0587\u0675-\u0678\u0edc\u0edd\u3131-\u3163\u3165-\u318e¼-¾⅐-⅞]|(?<=[0-9])[⁰¹²³⁴-⁹]+)"
)
# The vowel AM of Thai and Lao is one key, typed after any tone mark.
_SPLIT_AM = {
    re.compile("\u0e4d([\u0e48-\u0e4b]?)\u0e32"): "\\1\u0e33",
    re.compile("\u0ecd([\u0ec8-\u0ecb]?)\u0eb2"): "\\1\u0eb3",
}
_TURKISH_LETTER = re.compile("[İıĞğ]")
_LETTERS = re.compile(r"[^\W\d_]+")
_SMALL_CHEROKEE = re.compile("[\u13f8-\u13fd\uab70-\uabbf]+")  # it is written in capitals


def _dotless_if_turkish(word: re.Match[str]) -> str:
    return word[0].replace("I", "ı") if _TURKISH_LETTER.search(word[0]) else word[0]


def _in_case(text: str, case: str) -> str:
    """Turkish pairs İ with i, and I with ı. Elsewhere, only a word's other letters can tell."""
    if case == "keep":
        return text
    if case == "turkish":
        text = text.replace("I", "ı")
    elif _TURKISH_LETTER.search(text):
        text = _LETTERS.sub(_dotless_if_turkish, text)
    lower = text.lower().replace("i\u0307", "i")
    return _SMALL_CHEROKEE.sub(lambda letters: letters[0].upper(), lower)


def _compatible(text: str) -> str:
    text = _TRADE_MARKS.sub(" ", _VARIATION_SELECTORS.sub("", _JOINERS.sub("", text)))
    parts = _AS_TYPED.split(text)
    parts[::2] = [unicodedata.normalize("NFKC", part) for part in parts[::2]]
    text = "".join(parts)
    for split, whole in _SPLIT_AM.items():
        text = split.sub(whole, text)
    return text


def respelled(pieces: pa.Array, case: str, version: int, fold: bool = True) -> pa.Array:
    """Texts without line breaks, in `case`. `fold` also merges variants such as ﬁ and fi."""
    is_other = pc.invert(pc.string_is_ascii(pieces))
    text = "\n".join(pieces.filter(is_other).to_pylist())
    if version == 1:
        text = unicodedata.normalize("NFKC", _JOINERS.sub("", text)).lower()
    elif fold:
        text = (
            _compatible(text)
            if version == 2
            else marks.without_strays(_compatible(marks.folded(text)))
        )
        text = unicodedata.normalize("NFC", _in_case(text, case))
    else:
        text = _in_case(text, case)
    if case == "turkish":
        pieces = pc.replace_substring(pieces, "I", "ı")
    plain = pieces if case == "keep" else pc.ascii_lower(pieces)
    return pc.replace_with_mask(plain, is_other, pa.array(text.split("\n"), pa.string()))
