"""The loss and the optimiser in plain torch. The fused kernels are tested against this.

It also trains what has no fused kernel: full covariances and users' own energies.
"""

from collections.abc import Iterable

import torch

from wordgauss.energies import ENERGIES, Array
from wordgauss.formats.dataset import NO_WORD
from wordgauss.training.devices import uploaded
from wordgauss.training.kernels import Objective, Records, chunks_of
from wordgauss.training.kernels.table import density_of

BATCH_RECORDS = 1024  # more spare torch's overhead, and miss more updates; a guess


def ranking_loss(
    objective: Objective, rows: torch.Tensor, heads: torch.Tensor, negatives: torch.Tensor
) -> torch.Tensor:
    """The max-margin ranking (hinge) loss, averaged over a record's negatives.

    It is Σ max(0, m - E(context, word) + E(negative, word)).
    `rows` holds each record's components: the word's, the contexts', then the negatives'.
    """
    word, others = (density_of(objective.layout, part) for part in (rows[:, :1], rows[:, 1:]))
    energies = ENERGIES[objective.energy](others, word)
    positive, negative = energies.split([heads.shape[1] - 1, negatives.shape[1]], dim=1)
    hinges = (objective.margin - positive[:, :, None] + negative[:, None, :]).relu()
    is_context = heads[:, 1:] != NO_WORD
    is_negative = (negatives != NO_WORD) & (negatives[:, :, None] != heads[:, None, :]).all(2)
    return (hinges * (is_context[:, :, None] & is_negative[:, None, :])).sum() / negatives.shape[1]


def step(
    objective: Objective,
    table: torch.Tensor,
    heads: torch.Tensor,
    negatives: torch.Tensor,
    rate: float,
) -> torch.Tensor:
    """One step of row-wise Adagrad, touching only the batch's rows. Returns the loss.

    A component has one sum of squares for each group of parameters, not one for each number.
    """
    layout = objective.layout
    ids = torch.cat([heads, negatives], dim=1).clamp(min=0).long() * layout.tables
    ids[:, 1:] += layout.tables - 1
    rows = table[ids].requires_grad_()
    loss = ranking_loss(objective, rows, heads, negatives)
    [gradient] = torch.autograd.grad(loss, rows)
    ids, before, slope = ids.flatten(), rows.detach().flatten(0, 1), -gradient.flatten(0, 1)

    variances = slice(layout.variance, layout.variance + layout.variance_count)
    slope[..., variances] *= before[..., variances]  # with respect to the log variance
    groups = [
        (slice(0, layout.dim), layout.mean_squares, rate),
        (variances, layout.variance_squares, rate * objective.variance_rate),
        (slice(layout.logit, layout.logit + 1), layout.logit_squares, rate * objective.weight_rate),
    ]
    if layout.logit > layout.shear:
        shear = slice(layout.shear, layout.logit)
        groups.append((shear, layout.shear_squares, rate * objective.variance_rate))

    table[..., layout.fresh_squares].index_add_(0, ids, slope[..., : layout.dim].square().sum(-1))
    change = torch.zeros_like(slope)
    for columns, squares, group_rate in groups:
        table[..., squares].index_add_(0, ids, slope[..., columns].square().mean(-1))
        scale = group_rate * table[ids, :, squares].rsqrt()
        change[..., columns] = scale[..., None] * slope[..., columns]
    change[..., variances] *= before[..., variances]  # v exp(x), to first order
    table.index_add_(0, ids, change)
    bounds = objective.min_variance, objective.max_variance
    table[ids, :, variances] = table[ids, :, variances].clamp(*bounds)
    return loss.detach()


class TorchKernel:
    name = "torch"

    def __init__(self, objective: Objective, batch_records: int = BATCH_RECORDS) -> None:
        self._objective, self._batch_records = objective, batch_records

    def __call__(self, table: torch.Tensor, batches: Iterable[Records], rate: float) -> Array:
        total = torch.zeros((), dtype=torch.float64, device=table.device)
        for chunk in chunks_of(batches, self._batch_records):
            heads, negatives = (uploaded(ids, table.device) for ids in chunk)
            total += step(self._objective, table, heads, negatives, rate)
        return total
