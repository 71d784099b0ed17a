"""The shuffle by itself: what arrives, and in how many pieces."""

import numpy as np
import pyarrow as pa
import pytest

from wordgauss.pipeline.stages import shuffle as shuffles
from wordgauss.pipeline.stages.shuffle import Dealt, Routes, by_bucket, shuffle


class Counting:
    """Counts the pairs of tasks between which anything passes."""

    def shuffle(self, tasks, scatter, buckets, gather, relays=None):
        self.pieces = []
        held = self.dealt(map(scatter, tasks), relays.tasks if relays else buckets)
        if relays:
            held = self.dealt(map(relays.forward, range(relays.tasks), held), buckets)
        return list(map(gather, range(buckets), held))

    def dealt(self, senders, count):
        held, links = [[] for _ in range(count)], set()
        for sender, sent in enumerate(senders):
            for receiver, value in sent:
                held[receiver].insert(0, value)
                links.add((sender, receiver))
        self.pieces.append(len(links))
        return map(iter, held)


@pytest.mark.parametrize("is_table", [False, True])
@pytest.mark.parametrize("rows", [3, 600], ids=["sparse", "dense"])
@pytest.mark.parametrize(("tasks", "buckets"), [(1, 1), (1, 7), (7, 1), (9, 9), (11, 30), (30, 11)])
def test_relayed_rows_arrive_in_order_and_in_the_planned_pieces(
    monkeypatch, tasks, buckets, rows, is_table
):
    monkeypatch.setattr(shuffles, "MAX_DIRECT_PIECES", 0)
    homes, cluster = np.random.default_rng(0).integers(buckets, size=(tasks, rows)), Counting()

    def scatter(task):
        table, sizes = by_bucket(
            pa.table({"n": task * rows + np.arange(rows)}), homes[task], buckets
        )
        yield Dealt(table if is_table else table["n"].to_numpy(), sizes)

    def gather(bucket, pieces):
        return [n for piece in pieces for n in np.array(piece["n"] if is_table else piece)]

    received = shuffle(cluster, range(tasks), scatter, buckets, gather, in_order=True)
    assert received == [np.flatnonzero(homes == bucket).tolist() for bucket in range(buckets)]
    assert rows == 3 or cluster.pieces == Routes(tasks, buckets).pieces


def test_a_hundred_billion_words_go_in_large_pieces_through_many_small_relays():
    routes = Routes(52_000, 52_000)
    moved = 550 * 52_000**2
    assert moved / max(routes.pieces) > 64_000
    assert routes.relays > 50_000 and 550 * routes.side**2 < 2**25
