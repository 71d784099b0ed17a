"""The commands that ask a model about words. They need only the base install."""

from typing import Annotated

from cyclopts import Parameter, validators

from wordgauss.cli.printing import as_objects, show, show_json, show_ranking
from wordgauss.energies import run_energy_file
from wordgauss.errors import WordgaussError
from wordgauss.formats.storage import Location
from wordgauss.query.model import load
from wordgauss.text.readers import read_lines

ModelPath = Annotated[
    str, Parameter(help="A model's folder or URI, or a file of other tools' vectors.")
]
Word = Annotated[str, Parameter(help="A word. It is normalised as the corpus was.")]
Json = Annotated[bool, Parameter(help="Print JSON.", negative=())]
EnergyFile = Annotated[str | None, Parameter(help="A Python file that registers your own energy.")]
Count = Annotated[int, Parameter(help="How many words.", validator=validators.Number(gte=1))]


def neighbors(
    model: ModelPath,
    /,
    *words: Word,
    file: str | None = None,
    topn: Count = 10,
    metric: str = "cosine",
    energy_file: EnergyFile = None,
    restrict_vocab: int | None = None,
    json: Json = False,
) -> None:
    """Print the words nearest to a word. For several, each row is word, neighbor and score.

    Args:
        file: A file of words, one a line.
        metric: cosine, or an energy such as kl.
        restrict_vocab: Look only among this many of the most frequent words.
    """
    if not words and file is None:
        raise WordgaussError("name at least one word, or a --file of words")
    if energy_file:
        run_energy_file(energy_file)
    loaded = load(model)
    if len(words) == 1 and file is None:
        show_ranking(loaded.most_similar(words[0], None, topn, restrict_vocab, metric), json)
        return
    listed = filter(None, map(str.strip, read_lines(Location.of(file), "utf-8"))) if file else ()
    table = loaded.neighbors([*words, *listed], topn, restrict_vocab, metric)
    if json:
        show_json(table.to_pylist())
        return
    for batch in table.to_batches(2**14):
        for word, neighbor, score in zip(*batch.to_pydict().values(), strict=True):
            show(word, neighbor, f"{score:#.4g}")


def breadth(model: ModelPath, word: Word, /, *more: Word, json: Json = False) -> None:
    """Print how broad words are: the geometric mean of their variances."""
    loaded = load(model)
    show_ranking([(one, loaded.breadth(one)) for one in (word, *more)], json)


def broader(model: ModelPath, word: Word, /, *, topn: Count = 10, json: Json = False) -> None:
    """Print related words that are broader than a word."""
    show_ranking(load(model).broader(word, topn), json)


def narrower(model: ModelPath, word: Word, /, *, topn: Count = 10, json: Json = False) -> None:
    """Print related words that are narrower than a word."""
    show_ranking(load(model).narrower(word, topn), json)


def entails(model: ModelPath, first: Word, second: Word, /, *, json: Json = False) -> None:
    """Print how strongly each of two words entails the other: -KL, strongest near 0."""
    loaded = load(model)
    forward, backward = loaded.entailment(first, second), loaded.entailment(second, first)
    if json:
        show_json({"forward": forward, "backward": backward})
    else:
        show_ranking([(f"{first} -> {second}", forward), (f"{second} -> {first}", backward)], False)


def senses(
    model: ModelPath,
    word: Word,
    /,
    *,
    sentence: str | None = None,
    topn: Count = 8,
    json: Json = False,
) -> None:
    """Print each sense of a word, with its weight and neighbours.

    Args:
        sentence: Print only the sense that this sentence uses.
    """
    loaded = load(model)
    found = (
        loaded.senses(word, topn) if sentence is None else [loaded.sense_in(word, sentence, topn)]
    )
    if json:
        show_json([sense._asdict() | {"neighbors": as_objects(sense.neighbors)} for sense in found])
        return
    for component, weight, _, near in found:
        show(f"{word}#{component}  weight {weight:.2f}  {', '.join(other for other, _ in near)}")


def predict(model: ModelPath, text: str, /, *, topn: Count = 10, json: Json = False) -> None:
    """Print the words that an NNLM expects next, with their probabilities.

    Args:
        text: The start of a line.
    """
    show_ranking(load(model).predict_next(text, topn), json)


COMMANDS = [neighbors, breadth, broader, narrower, entails, senses, predict]
