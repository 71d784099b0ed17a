"""Work out a run on many GPUs from the real merge schedule and costs that are measured here."""

import time
from collections.abc import Callable

import torch
from harness import Bench, header, row

import wordgauss
from wordgauss.formats.dataset import Dataset, read_shard
from wordgauss.training.kernels.table import new_table
from wordgauss.training.models import resolve
from wordgauss.training.models.gaussian.feed import decode
from wordgauss.training.models.gaussian.merge import Merger, schedule_for
from wordgauss.training.plan import Worker

CORPUS_WORDS, VOCABULARY = 100e9, 10_000_000
# Assumed, not measured:
GPU_WORDS_PER_SECOND = 200e6
GPU_COPY_BYTES_PER_SECOND = 1.2e12
BUS_BYTES_PER_SECOND = {"NVLink or 8 x 400 Gb/s": 200e9, "400 Gb/s": 45e9, "100 Gb/s": 11e9}


def _least_seconds(call: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return min(times)


def many_gpus(bench: Bench) -> None:
    dataset = Dataset.open(bench.dataset)
    settings = resolve(wordgauss.TrainSettings())
    objective, shards = settings.objective, dataset.shards("samples")
    records_per_word = dataset.counts["records"] / dataset.counts["tokens"]
    record_bytes = sum(shard.bytes for shard in shards) / dataset.counts["records"]
    decoding = _least_seconds(lambda: decode(read_shard(dataset.folder, shards[0]), 5))
    table = new_table(objective.layout, 2**20, settings.start, 0)
    merger, spare = Merger(table, objective, Worker(torch.device("cpu"))), table.clone()
    copies = _least_seconds(lambda: merger.merge(len(table), 0.5))
    copies /= _least_seconds(lambda: spare.copy_(table))
    print(f"{records_per_word:.2f} records a word, {record_bytes:.1f} stored bytes a record")
    print(f"one core decodes {shards[0].rows / decoding / 1e6:.1f}M records a second")
    print(f"a merge's arithmetic takes as long as {copies:.1f} copies of the table\n")

    header("GPUs", "merges", "of all rows", "GB reduced", "training, s", *BUS_BYTES_PER_SECOND)
    epochs, records = settings.epochs, int(CORPUS_WORDS * records_per_word)
    for gpus in (8, 16, 32, 64):
        wanted = settings.tuning.merges * gpus**0.5
        rounds, steps = schedule = schedule_for(records, VOCABULARY, epochs, gpus, wanted)
        rows = sum(schedule.rows_to_merge(step + 1, VOCABULARY) for step in range(steps))
        reduced = epochs * rounds * rows * table[0].nbytes
        training = epochs * CORPUS_WORDS / gpus / GPU_WORDS_PER_SECOND
        busy = training + reduced * copies / GPU_COPY_BYTES_PER_SECOND
        sent = 2 * reduced * (gpus - 1) / gpus  # by each GPU of a ring
        shares = [f"{training / (busy + sent / bus):.0%}" for bus in BUS_BYTES_PER_SECOND.values()]
        merges = epochs * rounds * steps, epochs * rounds
        row(gpus, *merges, round(reduced / 1e9), round(training), *shares)
