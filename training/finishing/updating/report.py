"""What an update did, for its model.json and for the user."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from wordgauss.formats.dataset import NO_WORD
from wordgauss.numerics import top, unit
from wordgauss.training.finishing.job import Job, blocks
from wordgauss.training.finishing.marks import repeated_texts
from wordgauss.training.finishing.trained import Words

LISTED = 10  # words of each sort
_LEAST_MOVE = 0.005  # in 1 less the cosine; a smaller one would be printed as none


def update_record(job: Job, words: Words) -> dict[str, Any]:
    """The commonest of the added words, and the known ones whose moves matter most."""
    assert words.earlier is not None
    added = np.flatnonzero(words.old_rows == NO_WORD)
    known = np.flatnonzero(words.old_rows[: job.words] != NO_WORD)
    directions, errors = job.read("means", "directions", "errors")
    cosines = np.empty(len(known))
    for block in blocks(len(known), job.settings.dim):
        before = unit(words.earlier.distributions.centres(words.old_rows[known[block]]))
        cosines[block] = np.vecdot(before, directions[known[block]])

    # A rare word moves far by chance, so a move is counted in the word's errors.
    moved = top((1 - cosines) / errors[known].clip(1e-3) ** 2, LISTED)
    moved = moved[1 - cosines[moved] >= _LEAST_MOVE]
    moved_words = words.spellings.take(known[moved]).to_pylist()
    return {
        "added": len(added),
        "commonest_added": words.spellings.take(added[:LISTED]).to_pylist(),
        "seen_again": len(known),
        "moved_most": dict(zip(moved_words, cosines[moved].round(3).tolist(), strict=True)),
        "merged_spellings": words.earlier.merged_spellings,
        "repeated_texts": repeated_texts(job),
    }


def update_lines(update: dict[str, Any]) -> Iterator[str]:
    added = f"added {update['added']:,} word(s)"
    if update["added"]:
        added += ", such as " + ", ".join(map(repr, update["commonest_added"]))
    yield added

    moves = [f"{word!r} {cosine:.2f}" for word, cosine in update["moved_most"].items()]
    seen = f"saw {update['seen_again']:,} known word(s) again"
    if moves:
        yield f"{seen}; these moved most, to a cosine with their old place of: {', '.join(moves)}"
    else:
        yield f"{seen}, and none moved"

    if update["merged_spellings"]:
        yield (
            f"{update['merged_spellings']:,} of the vectors were for a second spelling of a word, "
            "as with Paris and paris; each word has the vector of its commonest"
        )
    if update["repeated_texts"]:
        yield (
            f"warning: this text holds {update['repeated_texts']:,} text(s) that the earlier model "
            "had counted, which now count twice; give only the new text, or use --align-to"
        )
