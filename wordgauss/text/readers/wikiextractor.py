"""Both outputs of WikiExtractor: <doc> elements and JSON Lines. They give the same paragraphs."""

import html
import re

from wordgauss.text.html_tags import without_formatting
from wordgauss.text.readers import json_lines
from wordgauss.text.readers.lines import Rows
from wordgauss.text.readers.source import Source

_HEADER = re.compile(r"\s*<doc\s[^<>]*>")
_TITLE = re.compile(r'\btitle="(.*)"')
_JSON_WITH_PAGE_ID = re.compile(r'\{.*"url": ?"[^"]*\?curid=')
_PLACEHOLDERS = re.compile(r"\b(formula|codice)_\d+\b|__[A-Z]+__|^Section::::|^BULLET::::")


def is_its_output(source: Source) -> bool:
    if source.opening.startswith("{"):
        return bool(re.match(r"wiki_\d+", source.name) or _JSON_WITH_PAGE_ID.match(source.opening))
    return bool(re.match(r"<doc\s+(id|url|title)=", source.opening))


def _prose(line: str) -> str:
    return _PLACEHOLDERS.sub("", without_formatting(html.unescape(line)))


def _from_json(source: Source) -> Rows:
    source.findings.has_columns = True
    for row, text in json_lines.texts(source):
        if not isinstance(text, str):
            yield text
            continue
        body = text.removeprefix(f"{row.get('title')}\n\n")  # older versions repeat the title
        yield from (_prose(line) for line in body.split("\n") if line.strip())


def _from_elements(source: Source) -> Rows:
    def is_last(line: str) -> bool:
        return line.rstrip().endswith("</doc>")

    title, is_inside = None, False
    for number, line in source.records(Source.lines, is_last):
        if line is None:
            if is_inside:
                raise source.fault(number - 1, "the file ends inside a <doc>")
            return
        if header := _HEADER.match(line):
            title, is_inside, line = _TITLE.search(header[0]), True, line[header.end() :]
        if text := line.strip().removesuffix("</doc>"):
            if not is_inside:
                raise source.fault(
                    number, "text outside any <doc>; --format text reads it as it is"
                )
            if title is None or html.unescape(text) != html.unescape(title[1]):
                yield _prose(text)
            title = None  # only the first line repeats it
        is_inside &= not is_last(line)


def rows(source: Source) -> Rows:
    return _from_json(source) if source.opening.startswith("{") else _from_elements(source)
