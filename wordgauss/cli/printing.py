"""Results on standard output."""

import json
from typing import Any

from wordgauss.query.model import Ranking


def show(text: str) -> None:
    """A word may hold control characters, which must not reach the terminal."""
    print(
        "".join(
            ascii(c)[1:-1] if c < " " and c != "\n" or "\x7f" <= c <= "\x9f" else c for c in text
        )
    )


def show_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False, allow_nan=False))


def as_objects(ranking: Ranking) -> list[dict[str, Any]]:
    return [{"word": word, "score": score} for word, score in ranking]


def show_ranking(ranking: Ranking, as_json: bool) -> None:
    if as_json:
        show_json(as_objects(ranking))
        return
    width = max((len(word) for word, _ in ranking), default=0)
    for word, score in ranking:
        show(f"{word:{width}}  {score:#.4g}")
