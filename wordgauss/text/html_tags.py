"""The HTML tags that wikis allow for layout. Editors often leave them open."""

import re

_TAG = r"(?i)</?(?:{})(?:[\s/][^<>]*)?>"
_WITHIN_WORDS = re.compile(
    _TAG.format("a|abbr|b|bdi|big|cite|code|em|font|i|s|small|span|strong|sub|sup|tt|u|var|wbr")
)
_BETWEEN_WORDS = re.compile(
    _TAG.format(
        "blockquote|br|center|d[dlt]|div|h[1-6r]|li|[ou]l|p|poem|noinclude|onlyinclude|templatestyles"
    )
)


def without_formatting(text: str) -> str:
    return _BETWEEN_WORDS.sub(" ", _WITHIN_WORDS.sub("", text))
