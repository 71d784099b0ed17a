"""The in-process engine's shuffles lie on disk, and give back what was sent."""

import errno
import os
import tempfile
import tracemalloc

import numpy as np
import pytest

from wordgauss import WordgaussError
from wordgauss.pipeline.engines import in_process
from wordgauss.system.progress import Reporter

TASKS = 20
BUCKETS = 10
PIECE = 10_000  # numbers


def shuffled_sums():
    def scatter(task):
        for bucket in range(BUCKETS):
            yield bucket, np.full(PIECE, task * bucket, np.int64)

    def gather(bucket, pieces):
        return sum(int(piece.sum()) for piece in pieces)

    reporter = Reporter()
    with in_process.in_process(2, reporter) as cluster_for, reporter.stage("shuffle") as stage:
        return cluster_for(stage).shuffle(range(TASKS), scatter, BUCKETS, gather)


def test_a_large_shuffle_is_not_held_in_memory(monkeypatch):
    expected = [PIECE * bucket * sum(range(TASKS)) for bucket in range(BUCKETS)]
    assert shuffled_sums() == expected

    monkeypatch.setattr(in_process, "HELD_SHUFFLE_BYTES", 2**18)
    tracemalloc.start()
    try:
        assert shuffled_sums() == expected
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < TASKS * BUCKETS * PIECE * 8 / 4


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_named_with_the_variable_that_moves_the_shuffle(monkeypatch):
    monkeypatch.setattr(in_process, "HELD_SHUFFLE_BYTES", 2**18)
    with open("/dev/full", "w+b") as full_disk:
        monkeypatch.setattr(tempfile, "TemporaryFile", lambda **options: full_disk)
        with pytest.raises(WordgaussError, match="TMPDIR.*No space left") as failure:
            shuffled_sums()
    assert failure.value.errno == errno.ENOSPC
