"""Parse wikitext in a process of its own.

The parser holds Python's lock, so threads could not share the work. It also backtracks for hours
over thousands of unclosed brackets, and only a process can be stopped.
"""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

SECONDS_A_PAGE, SECONDS_A_CHARACTER = 2.0, 4e-6  # of CPU time: some twenty times what articles take


class Article(NamedTuple):
    title: str
    wikitext: str


class WikitextProcess:
    def __init__(self, unseen_links: list[str]) -> None:
        self._unseen_links = unseen_links
        self._process: Any = None

    def close(self) -> None:
        if self._process:
            with suppress(BrokenPipeError), self._process:
                self._process.kill()
        self._process = None

    def _send(self, articles: list[Article]) -> None:
        self._process = self._process or subprocess.Popen(
            [sys.executable, "-P", "-m", "wordgauss.text.wikitext"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},  # Spark adds our code to it
        )
        pages = [(text, SECONDS_A_PAGE + SECONDS_A_CHARACTER * len(text)) for _, text in articles]
        with suppress(BrokenPipeError):  # the missing answer will tell
            self._process.stdin.write(json.dumps([self._unseen_links, pages]).encode() + b"\n")
            self._process.stdin.flush()

    def _receive(self, articles: list[Article]) -> list[tuple[str, str | None]]:
        if (answer := self._process.stdout.readline()).endswith(b"\n"):
            return [(a.title, text) for a, text in zip(articles, json.loads(answer), strict=True)]
        complaint, status = (
            self._process.stderr.read().decode(errors="replace"),
            self._process.wait(),
        )
        self.close()
        if status != -signal.SIGVTALRM:
            cause = complaint.strip().rpartition("\n")[2] or f"status {status}"
            raise OSError(f"the wikitext parser stopped near {articles[0].title[:80]!r}: {cause}")
        return []

    def _one_by_one(self, articles: list[Article]) -> Iterator[tuple[str, str | None]]:
        for article in articles:
            self._send([article])
            yield from self._receive([article]) or [(article.title, None)]

    def prose(self, batches: Iterable[list[Article]]) -> Iterator[tuple[str, str | None]]:
        """Each title with its prose, or with None if that took too long.

        One batch is parsed while the next is read.
        """
        full = filter(None, batches)
        batch = next(full, None)
        while batch:
            self._send(batch)
            following = next(full, None)
            yield from self._receive(batch) or self._one_by_one(batch)
            batch = following
