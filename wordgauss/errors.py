"""Failures that a user can put right. The command line prints each as one line."""

from collections.abc import Sequence
from importlib.util import find_spec

_EXTRA_MODULES = {
    "spark": ["pyspark"],
    "train": ["torch", "numba"],
    "ray": ["ray", "torch", "numba"],
    "japanese": ["fugashi", "unidic_lite"],
    "plot": ["matplotlib"],
    "demo": ["gensim", "pyspark", "ray", "torch", "numba"],
}


class WordgaussError(Exception):
    """Bad input, settings or surroundings. The message names the cause."""


class UnknownWordError(WordgaussError, KeyError):
    def __init__(self, word: str, near: Sequence[str] = ()) -> None:
        super().__init__(word, near)
        self.word, self.near = word, list(near)

    def __str__(self) -> str:
        hint = f"; did you mean {', '.join(map(repr, self.near))}?" if self.near else ""
        return f"{self.word!r} is not in the vocabulary{hint}"


def require(extra: str, purpose: str) -> None:
    """Stop with the install command if an optional dependency is missing."""
    missing = [name for name in _EXTRA_MODULES[extra] if find_spec(name) is None]
    if missing:
        raise WordgaussError(
            f"{purpose} needs {', '.join(missing)}: "
            f'run pip install ".[{extra}]" in a clone of wordgauss'
        )
