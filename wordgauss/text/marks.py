"""Marks that are part of a word's spelling, after Unicode's word boundaries (UAX 29).

Each has one stored form. An apostrophe between Latin letters still ends a word, as in river's.
"""

import re

KEPT = "·׳״"  # once `without_strays` has run. The apostrophes' stored forms are letters anyway
_APOSTROPHES = "'’‘`´′ʹʼʻ＇"
# Cyrillic, Armenian, Devanagari, Bengali and Georgian.
_LETTERS = (
    "\u0400-\u052f\u0531-\u0556\u0561-\u0587\u0900-\u0963\u0980-\u09e3\u09f0\u09f1\u10a0-\u10ff"
)
_HEBREW, _POINTS = "\u05d0-\u05f2\ufb1d-\ufb4f", "\u0591-\u05bd\u05bf\u05c1\u05c2"
_VOWELS = "aeiouāēīōūAEIOUĀĒĪŌŪ"


def _between(before: str, marks: str, after: str) -> str:
    """The mark comes first, which lets the search skip to it."""
    return f"[{marks}](?<=[{before}].)" + (f"(?=[{after}])" if after else "")


_FOLDED = {
    # Directions of writing, other invisible formats, and the stroke that stretches Arabic.
    "[\u200e\u200f\u061c\u202a-\u202e\u2061-\u2064\u2066-\u2069\u070f\u180e\u0640]": "",
    # Armenian writes these over a word's vowel, where others write ! or ? after the sentence.
    _between("\u0531-\u0587", "՛՜՞՟", "\u0531-\u0587"): "",
    _between(_LETTERS + "\u0300-\u036f", _APOSTROPHES + "՚", _LETTERS): "ʼ",
    # Hebrew's gershayim and geresh. The second may end a word, unless a quotation starts it.
    f"['’׳](?<=[{_HEBREW}{_POINTS}].)['’׳](?=[{_HEBREW}])": "״",
    _between(_HEBREW + _POINTS + "'’׳", '"”“″＂', _HEBREW): "״",
    f"(?<![{_HEBREW}{_POINTS}])['‘’]([{_HEBREW}{_POINTS}]+)['’](?![{_HEBREW}])": r"‹\1›",
    _between(_HEBREW + _POINTS, _APOSTROPHES, ""): "׳",
    _between("lL", "‧•∙⋅", "lL"): "·",  # Catalan's l·l
    # Uzbek's oʻ and gʻ, and Polynesian's ʻokina, typed as an opening quotation mark.
    _between("ogOG", "‘", "a-zA-Z") + r"(?!(?:s|d|ll|ve|clock)\b)": "ʻ",
    _between(_VOWELS, "‘", _VOWELS): "ʻ",
    _between("ぁ-ヺ", "゛", ""): "\u3099",
    _between("ぁ-ヺ", "゜", ""): "\u309a",
}
_PATTERNS = [(re.compile(pattern), form) for pattern, form in _FOLDED.items()]
_HAS_HEBREW = re.compile(f"[{_HEBREW}]")
_STRAY = re.compile(
    f"[{KEPT}](?!(?<=[lL]·)[lL]|(?<=[nsNS]·)[hH]|(?<=[{_HEBREW}{_POINTS}]׳)"
    f"|(?<=[{_HEBREW}{_POINTS}׳]״)[{_HEBREW}])"
)


def folded(text: str) -> str:
    """With each variant of such a mark in its stored form."""
    has_hebrew = _HAS_HEBREW.search(text)
    for pattern, form in _PATTERNS:
        if has_hebrew or _HEBREW not in pattern.pattern:
            text = pattern.sub(form, text)
    return text


def without_strays(text: str) -> str:
    """Anywhere else, a kept mark is punctuation like any other."""
    return _STRAY.sub("•", text)
