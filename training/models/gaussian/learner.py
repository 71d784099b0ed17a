"""Train word2gauss, word2gm and elliptical models: one replica of the table on each worker."""

import math
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from wordgauss.energies import Array
from wordgauss.formats.model_files import CONTEXT_EMBEDDINGS, EMBEDDINGS, embedding_table
from wordgauss.training.kernels.choice import make_kernel
from wordgauss.training.kernels.packing import packed, packed_density, unpacked
from wordgauss.training.kernels.table import as_tensor, density_of, new_rows
from wordgauss.training.models.gaussian.defaults import GaussianSettings
from wordgauss.training.models.gaussian.feed import DeviceCache, Feed
from wordgauss.training.models.gaussian.merge import Merger, schedule_for
from wordgauss.training.models.gaussian.shares import Cursor, size_of
from wordgauss.training.models.gaussian.warm_start import WarmStart
from wordgauss.training.plan import Plan, State, Worker

GPU_CACHE_SHARE = 0.5  # of what the table leaves free; the rest is for merges. A guess


class DistributionLearner:
    def __init__(self, plan: Plan[GaussianSettings], worker: Worker) -> None:
        self._plan, self._worker = plan, worker
        settings, dataset = plan.settings, plan.dataset
        self.objective = objective = settings.objective
        self.epochs, self._records = settings.epochs, dataset.counts["records"]
        merges = plan.runtime.merges or settings.tuning.merges * math.sqrt(worker.peers)
        self._schedule = schedule_for(
            self._records, plan.words, settings.epochs, worker.peers, merges
        )
        self._cursor = self._start_of_epoch(0)
        self.kernel = make_kernel(
            plan.runtime.kernel, objective, dataset.settings["negatives"], plan.words, worker
        )
        self.kernel_name = self.kernel.name
        table = new_rows(objective.layout, plan.words, settings.start, settings.seed)
        if settings.init_from:
            WarmStart(settings, dataset.vocabulary()).fill(as_tensor(table))
        self._is_packed = getattr(self.kernel, "is_packed", False)
        self.table = self._for_kernel(table)
        self._merger = self._new_merger()
        readers = 1 + worker.threads // 4 if worker.device.type == "cpu" else worker.threads
        self._feed = Feed(
            dataset, settings.seed, plan.runtime.cache_mb * 2**20, readers, self._gpu_cache()
        )
        # Mixtures learn worse from merges that arrive a step late.
        self._may_overlap = worker.device.type == "cpu" and settings.components == 1

    def _for_kernel(self, table: np.ndarray) -> Array:
        if self.kernel.name != "numba":
            return as_tensor(table).to(str(self._worker.device))
        return packed(self.objective.layout, table) if self._is_packed else table

    def _gpu_cache(self) -> DeviceCache | None:
        if self._worker.device.type != "cuda":
            return None
        import torch

        device = str(self._worker.device)
        return DeviceCache(device, int(GPU_CACHE_SHARE * torch.cuda.mem_get_info(device)[0]))

    def _new_merger(self) -> Merger | None:
        if self._worker.peers == 1:
            return None
        return Merger(as_tensor(self.table), self.objective, self._worker)

    def _start_of_epoch(self, epoch: int) -> Cursor:
        steps = self._schedule.rounds * self._schedule.steps_per_round
        return Cursor(epoch, [(0, self._records)], self._worker.peers, steps)

    @property
    def epoch(self) -> int:
        return self._cursor.epoch

    @property
    def fraction(self) -> float:
        epochs = self.epoch + 1 - self._cursor.records_left / self._records
        return epochs / self._plan.settings.epochs

    def train_round(self) -> tuple["Array | float", int]:
        schedule, rank, records = self._schedule, self._worker.rank, 0
        loss: Array | float = 0.0
        for _ in range(schedule.steps_per_round):
            cursor, before = self._cursor, self.fraction
            self._cursor = replace(cursor, step=cursor.step + 1)
            remaining = 1 - (before + self.fraction) / 2
            rate = self._plan.settings.mean_rate * remaining
            due, upcoming = cursor.due(rank), cursor.ahead(rank)
            if cursor.epoch + 1 < self._plan.settings.epochs:
                upcoming += self._start_of_epoch(cursor.epoch + 1).ahead(rank)
            loss += self.kernel(self.table, self._feed.take(due, cursor.epoch, upcoming), rate)
            records += size_of(due)
            if self._merger:
                step = self._cursor.step
                overlaps = self._may_overlap and schedule.is_small(step)
                merge = self._merger.begin if overlaps else self._merger.merge
                merge(schedule.rows_to_merge(step, len(self.table)), rate)
        if self._cursor.step == self._cursor.steps:
            self._cursor = self._start_of_epoch(self.epoch + 1)
        return loss, records

    def _on_cpu(self) -> np.ndarray:
        return self.table if isinstance(self.table, np.ndarray) else self.table.cpu().numpy()

    def state(self) -> State:
        values = {"cursor": asdict(self._cursor), "steps_per_round": self._schedule.steps_per_round}
        table = unpacked(self.objective.layout, self.table) if self._is_packed else self._on_cpu()
        return State(values, {"table": table})

    def restore(self, state: State) -> None:
        stored = state.arrays.pop("table")
        stored = packed(self.objective.layout, stored) if self._is_packed else stored
        self.table[...] = stored if isinstance(self.table, np.ndarray) else as_tensor(stored)
        self._merger = None  # or three tables would be held at once
        self._merger = self._new_merger()
        self._cursor = cursor = Cursor(**state.values["cursor"])
        workers, (rounds, steps_per_round) = self._worker.peers, self._schedule
        if (cursor.workers, state.values["steps_per_round"]) != (workers, steps_per_round):
            rounds_left = math.ceil(rounds * cursor.records_left / self._records)
            self._cursor = cursor.shared_among(workers, max(rounds_left, 1) * steps_per_round)

    def export(self) -> dict[str, Any]:
        layout, plan, table = self.objective.layout, self._plan, self._on_cpu()
        files, vocabulary = {}, plan.dataset.vocabulary()
        for role, name in enumerate([EMBEDDINGS, CONTEXT_EMBEDDINGS][: layout.tables]):
            density = (packed_density if self._is_packed else density_of)(
                layout, table[role :: layout.tables]
            )
            arrays = {column: np.asarray(values) for column, values in density._asdict().items()}
            files[name] = embedding_table(vocabulary, arrays, plan.metadata())
        return files

    def close(self) -> None:
        self._feed.close()
