"""Find a list's words in a model, and say why many are missing."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from wordgauss.evaluation.cells import mostly
from wordgauss.evaluation.columns import TAG_SUFFIX
from wordgauss.evaluation.word_lists import WordList
from wordgauss.formats.dataset import NO_WORD
from wordgauss.query.model import Model

LOW_COVERAGE = 50  # percent; below it, a warning says why. Not tuned


class Found(NamedTuple):
    words: list[str]  # as they were looked up
    rows: np.ndarray  # one row an item
    are_suffixes_removed: bool

    def covered(self) -> int:
        return int((self.rows != NO_WORD).all(1).sum())


def find_words(model: Model, word_list: WordList) -> Found:
    """Suffixes such as -n go, unless the model learned its words with them."""
    written = [word for row in word_list.words for word in row]
    spellings = [written]
    if mostly([TAG_SUFFIX.search(word) for word in written]):
        spellings.append([TAG_SUFFIX.sub("", word) for word in written])
    shape = len(word_list.words), 4 if word_list.task == "analogy" else 2
    found = [
        Found(words, model.vocabulary.find_in_any_case(words).reshape(shape), words is not written)
        for words in spellings
    ]
    return max(found, key=Found.covered)


def why_uncovered(model: Model, found: Found) -> str:
    missing = Counter(
        w for w, row in zip(found.words, found.rows.flat, strict=True) if row == NO_WORD
    )
    if not missing:
        return "its words are too rare in the model to be asked in analogies"
    examples = [word for word, _ in missing.most_common(100)]
    if mostly([not any(map(str.isalpha, word)) for word in examples]):
        advice = "if those are not its words, name the columns with --word-columns"
    elif mostly([word is None for word in model.vocabulary.normalised(examples)]):
        advice = "the model's tokenizer does not take each as one word"
    else:
        advice = (
            "check the list's language, --encoding and --word-columns, "
            "or train on more text or with a lower --min-count"
        )
    return f"the model lacks {', '.join(repr(word[:40]) for word in examples[:3])}; {advice}"
