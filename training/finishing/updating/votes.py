"""Where the new text's passages put each word, in the earlier model's space.

Each passage has one vote, its reading of the word at length 1. So a few passages that are full of
one subject's terms do not outvote the rest, as they would in a sum of co-occurrences.
"""

from functools import partial

import numpy as np

from wordgauss.numerics import run_starts
from wordgauss.training.finishing.directions import normalise
from wordgauss.training.finishing.job import Arrays, Job, concatenated
from wordgauss.training.finishing.readings import readings_at, run_sums
from wordgauss.training.finishing.repeats import (
    Lines,
    Part,
    distinct_counts,
    distinct_lines,
    parts_of,
)
from wordgauss.training.finishing.steps import Steps

# A reading reaches so many windows far, and a word in it counts by the inverse of its distance.
# More finds the subject, and less the grammar. Tuned on words that were renamed in 20 lines.
WINDOWS = 2
MOST_REACH = 20  # words on each side, for the time's sake
MOST_OF_A_WORD = 200  # occurrences that are read: time against sampling error. Not tuned


def _table_and_chances(job: Job) -> tuple[np.ndarray, np.ndarray]:
    """What each word adds to a reading, and its chance to be read. The last rows serve NO_WORD."""
    table = np.pad(job.read("placed", "cues")[0], ((0, 1), (0, 0)))
    chances = MOST_OF_A_WORD / distinct_counts(job).clip(1)
    return table, np.append(chances, 0).astype(np.float32)


def _shuffled(lines: Lines, random: np.random.Generator) -> Lines:
    """With each line's words in a random order."""
    line_numbers = np.repeat(np.arange(len(lines.offsets) - 1), np.diff(lines.offsets))
    order = np.argsort(line_numbers + random.random(len(lines.ids)))
    return lines._replace(ids=lines.ids[order])


def _vote(reach: int, is_unordered: bool, job: Job, part: Part) -> Arrays:
    table, chances = job.held(_table_and_chances)
    random = np.random.default_rng([job.settings.seed, part.number])
    nearness = np.ones(reach) if is_unordered else 1 / np.arange(1, reach + 1)
    parts = [(np.empty(0, np.int32), np.empty(0, np.int32), table[:0].astype(np.float16))]
    for lines in distinct_lines(job, part):
        if is_unordered:
            lines = _shuffled(lines, random)
        is_drawn = random.random(len(lines.ids), np.float32) < chances[lines.ids]
        for words, _, votes in readings_at(lines, np.flatnonzero(is_drawn), table, nearness):
            normalise(votes)
            starts = run_starts(words)
            voters = np.diff(starts, append=len(words)).astype(np.int32)
            parts.append((words[starts], voters, run_sums(votes, starts).astype(np.float16)))
    return zip(("rows", "voters", "sums"), concatenated(parts), strict=True)


def average_votes(job: Job) -> np.ndarray:
    """[words, dim]: of the new text's words. It is short where a word's passages disagree."""
    averages = np.zeros((job.words, job.settings.dim), np.float32)
    all_voters = np.zeros(job.words)
    for rows, voters, sums in job.each("votes", "rows", "voters", "sums"):
        order = np.argsort(rows, kind="stable")  # a word may have several rows
        starts = run_starts(rows[order])
        averages[rows[order[starts]]] += run_sums(sums[order].astype(np.float32), starts)
        all_voters += np.bincount(rows, voters, job.words)
    averages /= all_voters.clip(1)[:, None]
    return averages


def run(steps: Steps) -> None:
    settings = steps.dataset.settings
    is_unordered = bool(settings.get("unordered"))
    reach = MOST_REACH if is_unordered else min(WINDOWS * settings["window"], MOST_REACH)
    steps.shared("votes", partial(_vote, reach, is_unordered), parts_of(steps.dataset))
