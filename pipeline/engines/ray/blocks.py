"""Stage 1 for a Ray dataset. The driver holds only references to its blocks."""

import zlib
from collections import Counter
from collections.abc import Iterator
from typing import Any

import ray

from wordgauss.pipeline.corpus import TASK_BYTES
from wordgauss.pipeline.engines.ray.cluster import results_of
from wordgauss.pipeline.stages.contract import Cluster, Job, Tokenized
from wordgauss.pipeline.stages.tokenize import combined, write_parts
from wordgauss.system.progress import Reporter
from wordgauss.text.readers.columns import as_text, cells_of, column_position
from wordgauss.text.tokenizers import Unit

_NAME = "the Ray dataset"
_SAMPLED_ROWS = 100

Blocks = list[ray.ObjectRef]


def _text_column(dataset: Any, column: str | None) -> str:
    names = dataset.columns() or ["text"]
    return names[column_position(_NAME, column or (names[0] if len(names) == 1 else "text"), names)]


def _units(blocks: Blocks) -> Iterator[Unit | None]:
    for block in filter(len, map(ray.get, blocks)):
        yield from (as_text(cell, _NAME) for cell in cells_of(block[0]))


def _digest(blocks: Blocks) -> tuple[int, int]:
    """The rows with text, and a sum of their checksums."""
    texts = (u if isinstance(u, str) else "\0".join(u) for u in _units(blocks) if u is not None)
    checksums = [zlib.crc32(text.encode(errors="surrogatepass")) for text in texts]
    return len(checksums), sum(checksums)


def holds_lists(dataset: Any, column: str | None) -> bool:
    """By the first rows with text."""
    name = _text_column(dataset, column)
    cells = (row[name] for row in dataset.select_columns([name]).take(_SAMPLED_ROWS))
    return any(isinstance(as_text(cell, _NAME), list) for cell in cells)


class RayText:
    """A dataset's text column, computed once, in the order of its rows."""

    def __init__(self, dataset: Any, column: str | None) -> None:
        name = _text_column(dataset, column)
        text = dataset.select_columns([name])
        text.context.execution_options.preserve_order = True
        self._text = text.materialize()  # its blocks live as long as it does
        blocks = self._text.to_arrow_refs()
        step = max(TASK_BYTES * len(blocks) // max(self._text.size_bytes() or 0, 1), 1)
        self.tasks = [blocks[start : start + step] for start in range(0, len(blocks), step)]
        digest: Any = ray.remote(lambda own: _digest(own))
        digests = results_of(list(map(digest.remote, self.tasks)), Reporter())
        rows, total = map(sum, zip((0, 0), *digests, strict=True))
        self.fingerprint: dict[str, list[int | None]] = {_NAME: [rows, total]}


def has_one_node() -> bool:
    return sum(node["Alive"] for node in ray.nodes()) == 1


def run(cluster: Cluster, job: Job, text: RayText) -> Tokenized:
    def work(numbered: tuple[int, Blocks]) -> Tokenized:
        return write_parts(job, numbered[0], _units(numbered[1]), Counter())

    return combined(cluster.map(list(enumerate(text.tasks)), work))
