"""NNLM's settings, and the defaults that depend on the size of the job."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from wordgauss.settings import TrainSettings
from wordgauss.training.models.definition import Counts, filled
from wordgauss.training.plan import Resolved

FULL_SOFTMAX_WORDS = 2000  # above it, the exact loss is not worth its time; not tuned
# A larger batch is faster, and leaves fewer steps. The rate was tuned on 17 million words of
# Wikipedia with this one, so workers add to it only while an epoch keeps as many steps as there.
WORKER_BATCH, TUNED_STEPS = 2048, 8192
MIXED_SHARDS = 4  # shuffled together: more mix the text better, and take more memory; a guess


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(Resolved):
    epochs: int
    rate: float
    order: int
    hidden: int
    softmax: str
    batch_size: int


def resolve(given: TrainSettings, counts: Counts) -> NetworkSettings:
    softmax = "sampled" if counts["vocabulary"] > FULL_SOFTMAX_WORDS else "full"
    shares = min(max(counts["tokens"] // (WORKER_BATCH * TUNED_STEPS), 1), counts.get("workers", 1))
    batch_size = shares * min(max(counts["tokens"] // 1000, 32), WORKER_BATCH)
    return NetworkSettings(**filled(given, softmax=softmax, batch_size=min(batch_size, 2**20)))


def with_begun_batch(
    given: TrainSettings, settings: NetworkSettings, begun: Mapping[str, Any]
) -> list[TrainSettings]:
    """A run resumes on any number of workers, so it keeps the default of its first number."""
    before = begun.get("batch_size") or 1
    is_default = given.batch_size is None and before % WORKER_BATCH == 0
    return [replace(given, batch_size=before)] * is_default
