"""Breadth and `broader` on Baroni's pairs. Only those whose first word has an even CRC-32 tune."""

import zlib
from collections import Counter, defaultdict
from itertools import compress

import numpy as np
from harness import Bench, header, row

import wordgauss
from wordgauss.evaluation import evaluate_list, read_list
from wordgauss.evaluation.word_lists import WordList

EXAMPLES = ("beagle", "violin", "oak", "paris", "hammer", "anger", "bean")


def _half(whole: WordList, remainder: int) -> WordList:
    kept = [zlib.crc32(first.lower().encode()) % 2 == remainder for first, _ in whole.words]
    return whole._replace(
        words=list(compress(whole.words, kept)), gold=list(compress(whole.gold, kept))
    )


def _kinds(model: wordgauss.Model, pairs: WordList) -> dict[str, set[str]]:
    found = defaultdict(set)
    for narrow, broad in compress(pairs.words, pairs.gold):
        if narrow in model and broad in model:
            found[narrow].add(broad)
    return found


def entailment(bench: Bench) -> None:
    whole = read_list(next((bench.lists / "entailment").glob("*.tsv")))
    models = {
        "learned variances": bench.trained(),
        "the default": bench.trained(finished=True),
    }
    figures = "average_precision", "direction", "direction_by_frequency"
    header(
        "model", "half", "AP", "direction", "by frequency", "in the first five", "five fixed words"
    )
    for name, model in models.items():
        answers = Counter(
            kind for kinds in _kinds(model, _half(whole, 0)).values() for kind in kinds
        )
        fixed = set(dict(answers.most_common(5)))
        for remainder, half in enumerate(("tuning", "held out")):
            pairs = _half(whole, remainder)
            scores, kinds = evaluate_list(model, pairs), _kinds(model, pairs)
            hits = [
                (bool(true & dict(model.broader(word, 5)).keys()), bool(true & fixed))
                for word, true in kinds.items()
            ]
            row(name, half, *map(scores.get, figures), *100 * np.mean(hits, 0))
    print()
    for word in EXAMPLES:
        print(f"- {word}: {', '.join(dict(model.broader(word, 5)))}")
