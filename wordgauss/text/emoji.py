"""Find emoji, each with its skin tone and all that is joined to it (after Unicode's UTS 51)."""

import re

import pyarrow as pa
import pyarrow.compute as pc

_PICTURES = (
    "⌚⌛⌨⏏⏩-⏳⏸-⏺◽◾\u2600-\u266c\u2670-\u2767\u2794-\u27bf⬅-⬇⬛⬜⭐⭕🀄🃏🅰🅱🅾🅿🆎🆑-🆚"
    "\U0001f300-\U0001f64f\U0001f680-\U0001f6ff\U0001f7e0-\U0001f7f0\U0001f90c-\U0001f9ff"
    "\U0001fa70-\U0001faff"
)
_FLAG_LETTERS = "\U0001f1e6-\U0001f1ff"
_IF_ASKED = "©®‼⁉™ℹ↔-↙↩↪Ⓜ▪▫▶◀◻◼⤴⤵〰〽㊗㊙🈁-🉑"  # text, unless U+FE0F follows
_TRAILERS = "\ufe0e\ufe0f\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f"
_ONE = f"(?:[{_PICTURES}]|[{_IF_ASKED}]\ufe0f)[{_TRAILERS}]*"
EMOJI = re.compile(f"([{_FLAG_LETTERS}]{{1,2}}|[0-9#*]\ufe0f?\u20e3|{_ONE}(?:\u200d{_ONE})*)")
_REDUNDANT = re.compile(f"\ufe0e|\ufe0f(?<![{_IF_ASKED}].)")


def may_hold_emoji(pieces: pa.Array) -> pa.Array:
    is_other = pc.invert(pc.string_is_ascii(pieces))
    signs = f"[{_PICTURES}{_FLAG_LETTERS}\ufe0f\u20e3]"
    found = pc.match_substring_regex(pieces.filter(is_other), signs)
    return pc.replace_with_mask(is_other, is_other, found)


def as_word(emoji: str) -> str:
    """One form for ❤ and ❤️."""
    return _REDUNDANT.sub("", emoji)
