"""A MediaWiki XML dump: the paragraphs of its articles."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from xml.parsers import expat

from wordgauss.errors import WordgaussError, require
from wordgauss.text.pieces import PEEK_BYTES
from wordgauss.text.readers.lines import Rows
from wordgauss.text.readers.source import Findings, Source
from wordgauss.text.readers.wikitext_process import Article, WikitextProcess

MAX_PAGE_BYTES = 2**23  # of XML. MediaWiki allows a page 2 MiB of wikitext
MAX_TANGLED_PAGES = 3  # in one task
_MAX_DEPTH = 16
_BATCH_BYTES = 2**18
_NAME = re.compile(r"pages-(articles|meta)[^.]*\.xml(-p[^.]*)?(\.(bz2|gz|xz|zst))?$")
_ROOT = re.compile(r"(<\?xml[^>]*>\s*)?<mediawiki[\s>]")
_FILES, _CATEGORIES = "6", "14"


def is_dump(source: Source) -> bool:
    return bool(_NAME.search(source.name) or _ROOT.match(source.opening))


class _Dump:
    """Gathers articles from the XML that it is fed. Of a page's revisions, the last counts."""

    def __init__(self, source: Source) -> None:
        self.articles: list[Article] = []
        self.namespaces: dict[str, str] = {}  # the number of each name
        self._tally, self._depth, self._key = source.findings.tally, 0, ""
        self._page: dict[str, str] = {}
        self._text: list[str] = []
        self._fed = self._page_start = 0
        encoding = source.settings.encoding  # otherwise, XML says its own
        self._parser = parser = expat.ParserCreate(
            None if encoding.startswith("utf-") else encoding, intern=None
        )
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._text.append
        parser.StartDoctypeDeclHandler = self._refuse_doctype

    def feed(self, xml: bytes, is_final: bool = False) -> None:
        self._parser.Parse(xml, is_final)
        self._fed += len(xml)
        self._check_size(self._fed)

    def _check_size(self, position: int) -> None:
        if position - self._page_start > MAX_PAGE_BYTES:
            title = self._page.get("title", "")[:80]
            raise ValueError(f"the page {title!r} has more than {MAX_PAGE_BYTES:,} bytes of XML")

    def _refuse_doctype(self, *_: object) -> None:
        raise ValueError("it has a DOCTYPE, which no dump has; XML entities are not expanded")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if self._depth == 0 and name != "mediawiki":
            raise ValueError(f"it is not a MediaWiki dump: it starts with <{name[:40]}>")
        if self._depth == _MAX_DEPTH:
            raise ValueError(f"its XML is nested more than {_MAX_DEPTH} deep")
        self._depth, self._key = self._depth + 1, attributes.get("key", "")
        self._text.clear()

    def _end(self, name: str) -> None:
        self._depth -= 1
        if name in ("title", "ns", "redirect", "text"):
            self._page[name] = "".join(self._text)
        elif name == "namespace":
            self.namespaces["".join(self._text).casefold()] = self._key
        elif name in ("revision", "page"):
            self._check_size(self._parser.CurrentByteIndex)
            self._page_start = self._parser.CurrentByteIndex
        if name == "page":
            self._end_page(self._page.get("title", ""), self._page.get("text", ""))
            self._page = {}

    def _end_page(self, title: str, wikitext: str) -> None:
        prefix, colon, _ = title.casefold().partition(":")  # old dumps have no <ns>
        namespace = self._page.get("ns", self.namespaces.get(prefix, "0") if colon else "0")
        if namespace.strip() != "0":
            self._tally["pages_outside_articles"] += 1
        elif "redirect" in self._page or re.match(r"(?i)\s*#redirect\b", wikitext):
            self._tally["redirects"] += 1
        else:
            self.articles.append(Article(title, wikitext))


def _byte_lines(source: Source) -> Iterator[bytes]:
    return iter(partial(source.stream().readline, PEEK_BYTES), b"")


def _ends_page(line: bytes) -> bool:
    return line.rstrip().endswith(b"</page>")


def _batches(source: Source, dump: _Dump) -> Iterator[list[Article]]:
    held: list[bytes] = [] if source.is_first else [b"<mediawiki>"]
    size, first_line = 0, None
    try:
        for number, line in source.records(_byte_lines, _ends_page):
            first_line = first_line or number
            held.append(line or b"")
            size += len(held[-1])
            if size >= _BATCH_BYTES or line is None:
                dump.feed(b"".join(held), is_final=line is None)
                yield dump.articles
                held, size, dump.articles = [], 0, []
        if held:
            dump.feed(b"".join(held))
            yield dump.articles
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        if re.match("no element found|unclosed|partial", cause):
            cause = "the dump ends early; download it again"
        raise source.fault((first_line or 1) - 1 + error.lineno, f"bad XML: {cause}") from None
    except LookupError as error:  # the encoding that it declares
        raise ValueError(error) from None


def _namespaces(source: Source) -> dict[str, str]:
    """Only the dump's head lists them, and every piece needs them."""
    head = _Dump(replace(source, findings=Findings()))
    with suppress(expat.ExpatError, LookupError):  # the first piece will name the fault
        head.feed(source.head)
    return head.namespaces


def rows(source: Source) -> Rows:
    require("wikipedia", f"reading {source.path}")
    dump, tangled = _Dump(source), 0
    dump.namespaces = _namespaces(source)
    local = [name for name, key in dump.namespaces.items() if key in (_FILES, _CATEGORIES)]
    with closing(WikitextProcess(["file", "image", "category", *local])) as process:
        for title, prose in process.prose(_batches(source, dump)):
            if prose is not None:
                yield from (line for line in prose.split("\n") if line.strip())
                continue
            cause = f"has the page {title[:80]!r}, whose markup is too tangled to parse"
            if (tangled := tangled + 1) > MAX_TANGLED_PAGES:
                raise WordgaussError(f"{source.path} {cause}, and {MAX_TANGLED_PAGES} more near it")
            source.findings.tally["tangled_pages"] += 1
            source.warn("tangled", f"{cause}; such pages are left out")
