"""The commands that read a model. They need only the base install."""

from wordgauss.model import load


def neighbors(model: str, word: str, /) -> None:
    """Print the words nearest to a word."""
    for neighbor, score in load(model).most_similar(word):
        print(f"{score:.3f}  {neighbor}")


COMMANDS = [neighbors]
