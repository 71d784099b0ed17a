"""The stages, in order. Their tasks need only NumPy and pyarrow."""

from collections.abc import Callable
from typing import Any, NamedTuple

from wordgauss.pipeline.stages import cooccurrence, reading, samples, tokens, vocab


class Stage(NamedTuple):
    name: str
    run: Callable[..., Any]  # of a cluster, the job, and the results that it needs
    needs: tuple[str, ...]


STAGES = (
    Stage("tokenize", reading.run, ("corpus",)),
    Stage("vocab", vocab.run, ("tokenize",)),
    Stage("tokens", tokens.run, ("tokenize", "vocab")),
    Stage("cooccurrence", cooccurrence.run, ("vocab", "tokens")),
    Stage("samples", samples.run, ("vocab", "cooccurrence")),
)
