"""Results on standard output."""

import json
import re
from typing import Any

from wordgauss.query.ranking import Ranking

_CONTROL = re.compile("[\0-\t\v-\x1f\x7f-\x9f]")


def show(*cells: str) -> None:
    """A word may hold control characters, which must not reach the terminal."""
    print(*(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], cell) for cell in cells), sep="\t")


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
