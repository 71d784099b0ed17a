"""Wikitext to prose, with mwparserfromhell. Run as a program, it serves `readers/wikipedia.py`.

The library's tokens are read directly: building its tree of nodes would take four times as long.
"""

import html
import json
import re
import signal
import sys
from collections.abc import Collection, Iterator
from typing import Any

from mwparserfromhell.parser import CTokenizer
from mwparserfromhell.parser import tokens as kinds

from wordgauss.text.html_tags import without_formatting

_NOT_PROSE = {
    *("ref", "references", "table", "tr", "td", "th", "includeonly", "templatestyles", "indicator"),
    *("math", "chem", "ce", "score", "hiero", "source", "syntaxhighlight", "pre", "templatedata"),
    *("gallery", "imagemap", "timeline", "graph", "mapframe", "maplink", "inputbox"),
    *("categorytree", "section"),
}
_UNSEEN = {
    kinds.TemplateOpen: kinds.TemplateClose,
    kinds.ArgumentOpen: kinds.ArgumentClose,
    kinds.CommentStart: kinds.CommentEnd,
}
_SPELLED = {kinds.HTMLEntityStart: "&", kinds.HTMLEntityNumeric: "#", kinds.HTMLEntityHex: "x"}
_SPELLED |= {kinds.HTMLEntityEnd: ";"}
_TAG_ENDS = kinds.TagCloseClose, kinds.TagCloseSelfclose
_MEDIA = re.compile(r"(?i):.*\.(jpe?g|png|gif|svg|tiff?|webp|og[gva]|webm|pdf|djvu|midi?|wav)$")
_LANGUAGE = re.compile(r"([a-z]{2,3}(-[a-z]+)*|simple):")
# Rows of a table that a template opened, emphasis, switches such as __NOTOC__, and unclosed tags.
_LEFT_OVER = re.compile(r"(?m)^[ \t]*(\{\||[|!]).*|''+|__[^\W_a-z]+__|</?ref\b[^<>]*>")

Tokens = Iterator[Any]


def _skip(tokens: Tokens, opening: type, *closings: type) -> None:
    depth = 1
    for kind in map(type, tokens):
        if kind is opening:
            depth += 1
        elif kind in closings and not (depth := depth - 1):
            return


class _Page:
    def __init__(self, wikitext: str, unseen_links: Collection[str]) -> None:
        self._tokens = iter(CTokenizer().tokenize(without_formatting(wikitext), 0, True))
        self._unseen_links = unseen_links

    def until(self, *ends: type) -> tuple[str, type | None]:
        """The text that a reader sees before one of `ends`, and which one that was."""
        seen = []
        for token in self._tokens:
            kind = type(token)
            if kind is kinds.Text:
                seen.append(token["text"])
            elif kind in ends:
                return "".join(seen), kind
            elif kind is kinds.WikilinkOpen:
                seen.append(self._link())
            elif kind in _UNSEEN:
                _skip(self._tokens, kind, _UNSEEN[kind])
            elif kind is kinds.TagOpenOpen:
                seen.append(self._tag())
            elif kind is kinds.ExternalLinkOpen:
                if self.until(kinds.ExternalLinkSeparator, kinds.ExternalLinkClose)[1] is (
                    kinds.ExternalLinkSeparator
                ):
                    seen.append(self.until(kinds.ExternalLinkClose)[0])
            else:
                seen.append(_SPELLED.get(kind, ""))
        return "".join(seen), None

    def _link(self) -> str:
        target, end = self.until(kinds.WikilinkSeparator, kinds.WikilinkClose)
        label = self.until(kinds.WikilinkClose)[0] if end is kinds.WikilinkSeparator else ""
        prefix, colon, _ = (target := target.strip()).partition(":")
        if (
            colon
            and prefix
            and (
                prefix.strip().casefold() in self._unseen_links
                or _MEDIA.match(target, len(prefix))
                or (not label and _LANGUAGE.match(target))
            )
        ):
            return ""
        return label or target

    def _tag(self) -> str:
        name, end = self.until(kinds.TagAttrStart, kinds.TagCloseOpen, kinds.TagCloseSelfclose)
        if end is kinds.TagAttrStart:
            end = self.until(kinds.TagCloseOpen, kinds.TagCloseSelfclose)[1]
        if end is kinds.TagCloseSelfclose:
            return "" if name == "nowiki" else " "
        content = " " if name.lower() in _NOT_PROSE else self.until(kinds.TagOpenClose)[0]
        _skip(self._tokens, kinds.TagOpenOpen, *_TAG_ENDS)
        return content


def prose(wikitext: str, unseen_links: Collection[str]) -> str:
    """`unseen_links` are the namespaces, case folded, whose links are not part of the text."""
    return html.unescape(_LEFT_OVER.sub("", _Page(wikitext, unseen_links).until()[0]))


def _serve() -> None:
    """A request is a line of JSON, and so is its answer. The timer's signal ends the process."""
    signal.signal(signal.SIGVTALRM, signal.SIG_DFL)
    for request in sys.stdin.buffer:
        unseen_links, pages = json.loads(request)
        answers = []
        for wikitext, seconds in pages:
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
            answers.append(prose(wikitext, unseen_links))
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        print(json.dumps(answers), flush=True)


if __name__ == "__main__":
    _serve()
