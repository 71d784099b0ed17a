"""The options of prepare."""

import codecs
import math
from dataclasses import dataclass
from typing import Literal

from wordgauss.errors import WordgaussError
from wordgauss.settings.limits import MAX_SEED, check

MAX_VOCABULARY = 2**26  # a pair of ids and its weight are packed in 64 bits

StageName = Literal["tokenize", "vocab", "tokens", "cooccurrence", "samples"]
FormatName = Literal[
    "text", "jsonl", "csv", "tsv", "parquet", "arrow", "conllu", "wikipedia", "wikiextractor"
]


@dataclass(frozen=True, kw_only=True)
class PrepareSettings:
    """What decides a dataset's content."""

    min_count: int = 5
    """Leave out words seen fewer times than this."""
    max_vocab: int | None = None
    """Keep only this many of the most frequent words."""
    window: int = 5
    """The largest distance between a word and its context."""
    subsample: float = 1e-4
    """Thin out words whose share of the corpus is above this, as word2vec does. 0 keeps all."""
    negatives: int = 5
    """Negative samples in each record."""
    negative_power: float = 0.5
    """Negatives are drawn in proportion to a word's count raised to this power."""
    tokenizer: Literal["unicode", "whitespace", "japanese", "none"] = "unicode"
    """unicode normalises and lower-cases; whitespace only cuts; none keeps lists as they are."""
    format: FormatName | None = None
    """The format of the files. Default: told from each file's name."""
    encoding: str = "utf-8"
    """The encoding of the text files."""
    skip_undecodable: bool = False
    """Skip and count lines that do not decode, instead of stopping."""
    text_column: str | None = None
    """The column or key that holds the text in JSON Lines, CSV and Parquet files."""
    seed: int = 0
    """The seed of every random choice."""

    def __post_init__(self) -> None:
        check(
            self,
            min_count=(1, math.inf),
            max_vocab=(2, MAX_VOCABULARY),
            window=(1, 100),
            subsample=(0, 1),
            negatives=(1, 64),
            negative_power=(0, 1),
            seed=(0, MAX_SEED),
        )
        try:
            "".encode(self.encoding)
        except LookupError:
            raise WordgaussError(f"--encoding {self.encoding} is not a known encoding") from None
        object.__setattr__(self, "encoding", codecs.lookup(self.encoding).name)
