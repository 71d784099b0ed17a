"""Train NNLM with DDP.

A step touches few rows of the projection and output tables. Those rows, with Adam's moments, are
swapped into a small network, so neither the all-reduce nor the optimiser grows with the vocabulary.
Every worker builds the same global batch and takes its slice, so their number changes nothing.
"""

import math
from typing import Any

import numpy as np
import torch
from llvmlite.binding import get_host_cpu_features
from torch.nn.parallel import DistributedDataParallel

from wordgauss.errors import WordgaussError
from wordgauss.formats.dataset import flat_ids, read_shard
from wordgauss.formats.model_files import EMBEDDINGS, NETWORK, embedding_table
from wordgauss.query.language import NETWORK_VERSION, Predictions
from wordgauss.training.models.nnlm import NetworkSettings
from wordgauss.training.models.nnlm.network import Candidates, Network
from wordgauss.training.plan import Plan, State, Worker

SAMPLES = 512
MIXED_SHARDS = 4  # shuffled together
ROUND_STEPS = 16
BFLOAT16_ACTIVATIONS = 2**16  # in a batch; with fewer, a CPU saves too little to give up precision
_MOMENTS = ("exp_avg", "exp_avg_sq")
_SHARD_ORDER, _POSITION_ORDER, _CANDIDATES = 0, 1, 2


def class_counts(plan: Plan) -> np.ndarray:
    """How often each word, the unknown word and the line's end are predicted, at least once."""
    counts, totals = plan.dataset.vocabulary()["count"].to_numpy(), plan.dataset.counts
    return np.append(counts, [totals["tokens"] - counts.sum(), totals["lines"]]).clip(min=1)


def uses_bfloat16(settings: NetworkSettings, device: torch.device) -> bool:
    """Whether products are in mixed precision. A device that emulates it would be slower."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    is_large = settings.batch_size * settings.hidden >= BFLOAT16_ACTIVATIONS
    return is_large and get_host_cpu_features().get("avx512bf16", False)


class LanguageLearner:
    kernel_name = "torch"

    def __init__(self, plan: Plan[NetworkSettings], worker: Worker) -> None:
        self._plan, self._worker, self._settings = plan, worker, plan.settings
        self.epochs = plan.settings.epochs
        torch.set_num_threads(worker.threads)
        settings, counts, device = (
            plan.settings,
            class_counts(plan),
            torch.device(str(worker.device)),
        )
        self._device = device
        self._classes = classes = len(counts)
        chances = counts**0.75 / (counts**0.75).sum()
        self._cumulative, self._log_expected = chances.cumsum(), np.log(SAMPLES * chances)
        self._is_sampled = settings.softmax == "sampled"
        self._is_mixed = uses_bfloat16(settings, device)

        inputs = min(classes, settings.batch_size * (settings.order - 1))
        outputs = min(classes, settings.batch_size + SAMPLES) if self._is_sampled else classes
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(settings.seed)
            network = Network(inputs, outputs, settings.order, settings.dim, settings.hidden)
            tables = {
                "projection": 0.1 * torch.randn(classes, settings.dim),
                "output": 0.02 * torch.randn(classes, settings.hidden),
                "output_bias": torch.from_numpy(np.log(counts / counts.sum())).float(),
            }
        self._parameters = dict(network.to(device).named_parameters())
        self._network = DistributedDataParallel(network) if worker.peers > 1 else network
        self._optimiser = torch.optim.Adam(network.parameters(), fused=True)
        # By name: what the optimiser sees, and the whole table of which that is some rows.
        self._active: dict[str, torch.Tensor] = {}
        for name, parameter in self._parameters.items():
            moments = {moment: torch.zeros_like(parameter) for moment in _MOMENTS}
            self._optimiser.state[parameter] = {"step": torch.zeros((), device=device), **moments}
            self._active |= {name: parameter.data} | {f"{name}.{m}": moments[m] for m in _MOMENTS}
        self._tables = {name: table.to(device) for name, table in tables.items()}
        self._tables |= {
            f"{name}.{m}": torch.zeros_like(self._tables[name]) for name in tables for m in _MOMENTS
        }
        self._at = {"epoch": 0, "group": 0, "position": 0, "step": 0, "predicted": 0}
        self._group: tuple[Predictions, np.ndarray] | None = None

    @property
    def epoch(self) -> int:
        return self._at["epoch"]

    @property
    def fraction(self) -> float:
        counts = self._plan.dataset.counts
        return self._at["predicted"] / (
            (counts["tokens"] + counts["lines"]) * self._settings.epochs
        )

    def _random(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self._settings.seed, *purpose])

    def _read_group(self) -> tuple[Predictions, np.ndarray]:
        dataset, group = self._plan.dataset, self._at["group"]
        shards = dataset.shards("tokens")
        order = self._random(_SHARD_ORDER, self.epoch).permutation(len(shards))
        chosen = np.array_split(order, math.ceil(len(shards) / MIXED_SHARDS))[group]
        lines = [flat_ids(read_shard(dataset.folder, shards[number])["ids"]) for number in chosen]
        ids = np.concatenate([ids for ids, _ in lines])
        lengths = np.concatenate([np.diff(offsets) for _, offsets in lines])
        predictions = Predictions(ids, lengths, self._plan.words, self._settings.order)
        shuffled = self._random(_POSITION_ORDER, self.epoch, group).permutation(
            predictions.positions
        )
        return predictions, shuffled

    def train_round(self) -> tuple[float, int]:
        at, size = self._at, self._settings.batch_size
        predictions, positions = self._group = self._group or self._read_group()
        loss, examples = torch.zeros((), dtype=torch.float64, device=self._device), 0
        for _ in range(min(ROUND_STEPS, math.ceil((len(positions) - at["position"]) / size))):
            batch = positions[at["position"] : at["position"] + size]
            loss += self._step(*predictions.at(batch))
            examples += len(batch[self._worker.rank :: self._worker.peers])
            at["position"] += len(batch)
            at["predicted"] += len(batch)
            at["step"] += 1
        if at["position"] == len(positions):
            groups = math.ceil(len(self._plan.dataset.shards("tokens")) / MIXED_SHARDS)
            at["epoch"], at["group"] = divmod(at["epoch"] * groups + at["group"] + 1, groups)
            at["position"], self._group = 0, None
        return loss.item(), examples

    def _on_device(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device, non_blocking=True)

    def _step(self, histories: np.ndarray, targets: np.ndarray) -> torch.Tensor:
        worker, size, candidates = self._worker, len(targets), None
        inputs, histories = np.unique(histories.astype(np.int64), return_inverse=True)
        outputs, targets = np.arange(self._classes), targets.astype(np.int64)
        if self._is_sampled:
            # Evenly spaced draws: each word comes as often as expected, give or take one.
            offset = self._random(_CANDIDATES, self._at["step"]).random()
            drawn = self._cumulative[:-1].searchsorted((np.arange(SAMPLES) + offset) / SAMPLES)
            outputs, rows = np.unique(np.concatenate([targets, drawn]), return_inverse=True)
            log_expected = self._log_expected[outputs].astype(np.float32)
            targets = rows[:size]
            candidates = Candidates(self._on_device(rows[size:]), self._on_device(log_expected))
        inputs_here, outputs_here = self._on_device(inputs), self._on_device(outputs)
        swaps = [
            (
                table,
                inputs_here if name.startswith("projection") else outputs_here,
                self._active[name],
            )
            for name, table in self._tables.items()
        ]
        for table, ids, active in swaps:
            torch.index_select(table, 0, ids, out=active[: len(ids)])

        own = slice(worker.rank, None, worker.peers)
        with torch.autocast(worker.device.type, torch.bfloat16, enabled=self._is_mixed):
            own_histories = self._on_device(histories.reshape(size, -1)[own])
            loss = self._network(own_histories, self._on_device(targets[own]), candidates)
        self._optimiser.zero_grad()
        (loss * (worker.peers / size)).backward()  # DDP averages over the workers
        self._optimiser.param_groups[0]["lr"] = self._settings.rate * (1 - self.fraction)
        self._optimiser.step()

        for table, ids, active in swaps:
            table.index_copy_(0, ids, active[: len(ids)])
        return loss.detach()

    def state(self) -> State:
        tensors = self._active | self._tables
        return State(
            dict(self._at), {name: values.cpu().numpy() for name, values in tensors.items()}
        )

    def restore(self, state: State) -> None:
        self._at = {name: state.values[name] for name in self._at}
        for name, values in (self._active | self._tables).items():
            values.copy_(torch.from_numpy(state.arrays[name]))
        for moments in self._optimiser.state.values():
            moments["step"].fill_(self._at["step"])

    def export(self) -> dict[str, Any]:
        from safetensors.numpy import save

        plan, arrays = self._plan, self.state().arrays
        weights = {name: arrays[name] for name in self._parameters}
        if not all(np.isfinite(values).all() for values in weights.values()):
            raise WordgaussError("the network is not finite, so nothing was exported")
        means = {"means": weights["projection"][: plan.words, None]}
        return {
            EMBEDDINGS: embedding_table(plan.dataset.vocabulary(), means, plan.metadata()),
            NETWORK: save(weights, {"format_version": str(NETWORK_VERSION)}),
        }

    def close(self) -> None:
        self._group = None
