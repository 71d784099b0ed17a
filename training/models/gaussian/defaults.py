"""A distribution model's settings: the defaults, and the values that cannot work.

docs/models.md gives the reasons.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from wordgauss.energies import definition_of
from wordgauss.energies.definition import EnergyDefinition, Tuning
from wordgauss.errors import WordgaussError
from wordgauss.formats.recipes import SENSE_THRESHOLD, UNFINISHED
from wordgauss.settings import MAX_FULL_DIM, TrainSettings
from wordgauss.training.kernels import Objective, Start
from wordgauss.training.kernels.layout import Layout
from wordgauss.training.models.definition import filled
from wordgauss.training.plan import Resolved

VARIANCE_LIMITS = (1e-3, 1e3)  # those of --initial-variance
# Epochs trade time for the score. Tuned on 17 million words of Wikipedia, and on the demo's text.
USUAL_EPOCHS, MOST_EPOCHS = 5, 30
LARGE_CORPUS = 15_000_000  # words, from which the usual number is enough


@dataclass(frozen=True, kw_only=True)
class GaussianSettings(Resolved):
    energy: str
    energy_file: str | None = None
    covariance: str
    components: int
    separate_contexts: bool
    epochs: int
    margin: float
    rate: float
    variance_rate: float
    weight_rate: float
    initial_variance: float
    variance_range: float
    breadth: str
    refine: bool
    subwords: bool
    max_senses: int | None = None
    sense_threshold: float | None = None
    init_from: str | None = None
    align_to: str | None = None

    @property
    def objective(self) -> Objective:
        """Only the means' rate is a length, so the others are rescaled."""
        tables, deviation = 2 if self.separate_contexts else 1, math.sqrt(self.initial_variance)
        return Objective(
            Layout(self.dim, self.covariance, self.components, tables),
            self.energy,
            self.margin,
            self.variance_rate / deviation,
            self.weight_rate / deviation,
            self.initial_variance / self.variance_range,
            self.initial_variance * self.variance_range,
        )

    @property
    def mean_rate(self) -> float:
        return self.rate * math.sqrt(self.initial_variance)

    @property
    def reads_text(self) -> bool:
        """Whether the steps after training go back to the tokens and their co-occurrences."""
        return self.refine or self.breadth == "information"

    @property
    def is_finished(self) -> bool:
        """Whether any step after training changes the table."""
        return self.reads_text or self.subwords

    @property
    def moves_axes(self) -> bool:
        """An earlier model's words keep theirs."""
        return self.refine and not self.init_from

    @property
    def finds_senses(self) -> bool:
        return self.refine and self.components > 1

    @property
    def tuning(self) -> Tuning:
        return definition_of(self.energy).tuning_for(self.components)

    @property
    def start(self) -> Start:
        energy, variance = definition_of(self.energy), self.initial_variance
        tuning = self.tuning
        squares = tuning.squares * energy.scale(variance, self.dim) ** 2
        return Start(
            variance,
            spread=tuning.spread * math.sqrt(variance),
            split=tuning.split,
            mean_squares=squares / variance * 50 / self.dim,
            other_squares=squares,
            jitter=min(tuning.jitter, 1 - 1 / self.variance_range),
        )


def _shrink(dim: int) -> float:
    return math.sqrt(50 / max(dim, 50))


def epochs_for(tokens: int) -> int:
    """A small corpus needs more passes. An unknown size counts as large."""
    wanted = round(USUAL_EPOCHS * math.sqrt(LARGE_CORPUS / tokens)) if tokens else 0
    return min(max(wanted, USUAL_EPOCHS), MOST_EPOCHS)


def under_old_defaults(
    given: TrainSettings, settings: GaussianSettings, begun: Mapping[str, Any]
) -> list[TrainSettings]:
    """The same options, with those whose defaults have since changed set to the old ones."""
    plain = replace(given, **filled(given, **UNFINISHED))
    rate = None if settings.init_from else settings.tuning.rate * _shrink(settings.dim)
    return [
        replace(given, max_senses=given.max_senses or settings.components),
        *[replace(given, refine=True)] * bool(given.init_from and given.refine is None),
        plain,
        replace(plain, epochs=given.epochs or USUAL_EPOCHS, rate=given.rate or rate),
    ]


def resolve(given: TrainSettings, energy: EnergyDefinition, tokens: int) -> GaussianSettings:
    # A linear energy, as l2 is, is ruled by any real spread of variances; w2 is not for Gaussians.
    is_informed = energy.needs_gaussians and not energy.variances_settle
    dim, epochs = given.dim or (10 if given.covariance == "full" else 50), epochs_for(tokens)
    if given.init_from:  # more passes over a little new text would wear the old away
        epochs = USUAL_EPOCHS
    tuning, shrink = energy.tuning_for(given.components or 1), _shrink(dim)
    variance, limits = given.initial_variance or tuning.variance, energy.variance_limits(dim)
    if not limits.lowest_start <= variance <= limits.highest_start:
        raise WordgaussError(
            f"--initial-variance {variance:g} makes the {energy.name} energy vanish or overflow at "
            f"{dim} dimensions; use {limits.lowest_start * 1.00001:.6g} to "
            f"{limits.highest_start * 0.99999:.6g}"
        )
    options = filled(
        given,
        dim=dim,
        separate_contexts=False,
        epochs=epochs,
        breadth="information" if is_informed and not given.separate_contexts else "learned",
        refine=given.breadth != "learned" and not given.separate_contexts,
        subwords=True,
        initial_variance=variance,
        margin=tuning.margin * energy.scale(variance, dim),
        # Adagrad travels as the root of its steps, and a longer way overfits the samples.
        rate=tuning.rate * shrink * math.sqrt(min(epochs / (given.epochs or epochs), 1)),
        variance_rate=tuning.variance_rate * shrink,
        weight_rate=tuning.weight_rate / shrink,
        variance_range=limits.usual_range,
    )
    settings = GaussianSettings(**options)
    _check(settings, limits.widest_range)
    if not settings.finds_senses:
        return replace(settings, max_senses=None, sense_threshold=None)
    return replace(settings, sense_threshold=given.sense_threshold or SENSE_THRESHOLD)


def _check(settings: GaussianSettings, widest_range: float) -> None:
    if settings.covariance == "full" and settings.dim > MAX_FULL_DIM:
        raise WordgaussError(
            f"--covariance full takes --dim up to {MAX_FULL_DIM}, not {settings.dim}; try diagonal"
        )
    (low, high), variance = VARIANCE_LIMITS, settings.initial_variance
    widest = min(variance / low, high / variance, widest_range)
    if settings.variance_range > widest:
        raise WordgaussError(
            f"--variance-range {settings.variance_range:g} would overflow with these settings; "
            f"use 1 to {math.floor(widest * 1000) / 1000:g}"
        )
