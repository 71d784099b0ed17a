"""Failures that a user can put right. The command line prints each as one line."""

import os
from collections.abc import Sequence
from importlib.util import find_spec

_TRAINING = ["torch", "numba"]
# The modules that each of the package's extras must make importable.
_EXTRA_MODULES = {
    "spark": ["pyspark"],
    "train": _TRAINING,
    "ray": ["ray", *_TRAINING],
    "japanese": ["fugashi", "unidic_lite"],
    "chinese": ["rjieba"],
    "thai": ["pythainlp"],
    "wikipedia": ["mwparserfromhell"],
    "excel": ["python_calamine"],
    "plot": ["matplotlib"],
    "sklearn": ["sklearn"],
    "gensim": ["gensim"],
    "demo": ["gensim", "pyspark", "ray", *_TRAINING],
}


class WordgaussError(Exception):
    """Bad input, settings or surroundings. The message names the cause."""


class DamagedRecordError(WordgaussError):
    """One of our JSON files does not parse."""


class DamagedResultError(WordgaussError):
    """A result that one step left for another is not whole."""


class WriteError(WordgaussError, OSError):
    """A file could not be written or deleted. It keeps the `errno` of its cause."""

    def __init__(self, verb: str, path: object, cause: OSError) -> None:
        reason = os.strerror(cause.errno) if cause.errno else str(cause)
        super().__init__(f"cannot {verb} {path}: {reason}")
        self.errno = cause.errno
        self._made_from = (verb, str(path), cause)

    def __reduce__(self) -> tuple:
        """Let it travel from a Spark or Ray task, which OSError's own way would not."""
        return WriteError, self._made_from


class UnknownWordError(WordgaussError, KeyError):
    """A word is not in the model.

    Attributes:
        word: The word that was asked for.
        near: Known words that are spelled alike, the closest first.
    """

    def __init__(self, word: str, near: Sequence[str] = (), why: str = "") -> None:
        super().__init__(word, near)
        self.word = word
        self.near = list(near)
        self._why = why

    def __str__(self) -> str:
        message = f"{self.word!r} is not in the vocabulary"
        if self._why:
            return f"{message}: {self._why}"
        if self.near:
            return f"{message}; did you mean {', '.join(map(repr, self.near))}?"
        return message


def require(extra: str, purpose: str) -> None:
    """Stop with the install command if an optional dependency is missing."""
    missing = [name for name in _EXTRA_MODULES[extra] if find_spec(name) is None]
    if missing:
        raise WordgaussError(
            f"{purpose} needs {', '.join(missing)}: "
            f'run pip install ".[{extra}]" in a clone of wordgauss'
        )
