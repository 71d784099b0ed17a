"""Work out a run on 100 billion words, from the real plans and costs that are measured here."""

import time
from collections.abc import Callable

import finishing
import shuffles
import torch
from harness import Bench, header, row

import wordgauss
from wordgauss.formats.dataset import Dataset, read_shard_by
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
    decoding = _least_seconds(
        lambda: read_shard_by(lambda content: decode(content, 5), dataset.folder, shards[0])
    )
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


def _finishing(bench: Bench) -> tuple[dict[str, float], float]:
    """CPU seconds by step, and those of one process alone.

    A step that reads the text or its pairs is scaled by the tokens, which overstates the pairs.
    All others are scaled from two million words to the vocabulary.
    """
    run = finishing.two_million_words(bench)
    (shared, alone), counts = finishing.measured_steps(run), Dataset.open(run).counts
    by_words, by_tokens = VOCABULARY / counts["vocabulary"], CORPUS_WORDS / counts["tokens"]
    scaled = {step: s * (by_words if step == "fit" else by_tokens) for step, s in shared.items()}
    return scaled, alone * by_words


def whole_job(bench: Bench) -> None:
    many_gpus(bench)
    print()
    shuffles.report(bench, CORPUS_WORDS, VOCABULARY)
    shared, alone = _finishing(bench)
    print()
    header("finishing's step", "CPU hours")
    for step, seconds in shared.items():
        row(step, f"{seconds / 3600:.2f}")
    print(f"\nfinishing in one process: {alone:.0f} s")
