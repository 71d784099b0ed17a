"""A distribution model's settings: the defaults, and the values that cannot work.

docs/models.md gives the reasons.
"""

import math
from dataclasses import dataclass, replace

from wordgauss.energies import definition_of
from wordgauss.energies.definition import EnergyDefinition, Tuning
from wordgauss.errors import WordgaussError
from wordgauss.settings import MAX_FULL_DIM, TrainSettings
from wordgauss.training.kernels import Objective, Start
from wordgauss.training.kernels.layout import Layout
from wordgauss.training.models.definition import filled
from wordgauss.training.plan import Resolved

USUAL_DIM = 50  # the default, and the size for which each energy's tuning is stated
USUAL_FULL_DIM = 10  # the default with full covariance, whose cost grows as the cube
VARIANCE_LIMITS = (1e-3, 1e3)  # the lowest and highest that any variance may reach
# Epochs trade time for the score. Tuned on 17 million words of Wikipedia, and on the demo's text.
USUAL_EPOCHS = 5
MOST_EPOCHS = 30  # by default, for the smallest texts
FEWEST_UPDATE_EPOCHS = 2  # with a quarter more text, five scored no better
LARGE_CORPUS = 15_000_000  # words, from which the usual number is enough
# --sense-threshold trades missed senses against false ones. At this one, about a twentieth of
# Wikipedia's nouns that have one sense in WordNet get a second, which is most often a name.
SENSE_THRESHOLD = 0.59


@dataclass(frozen=True, kw_only=True)
class GaussianSettings(Resolved):
    """The options of `TrainSettings` that distributions take, and what follows from them."""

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
    def mean_rate(self) -> float:
        """The means' learning rate as a length: --rate counts in starting standard deviations."""
        return self.rate * math.sqrt(self.initial_variance)

    @property
    def objective(self) -> Objective:
        """What a kernel computes."""
        tables = 2 if self.separate_contexts else 1
        # A kernel takes the other rates as multiples of `mean_rate`, but they are not lengths.
        deviation = math.sqrt(self.initial_variance)
        lowest_variance = self.initial_variance / self.variance_range
        highest_variance = self.initial_variance * self.variance_range
        return Objective(
            Layout(self.dim, self.covariance, self.components, tables),
            self.energy,
            self.margin,
            self.variance_rate / deviation,
            self.weight_rate / deviation,
            lowest_variance,
            highest_variance,
        )

    @property
    def reads_contexts(self) -> bool:
        """Whether the steps after training go back to the co-occurrences."""
        return self.refine or self.breadth == "information" or self.init_from is not None

    @property
    def is_finished(self) -> bool:
        """Whether any step after training changes the table."""
        return self.reads_contexts or self.subwords

    @property
    def moves_axes(self) -> bool:
        """Whether refining may change the axes, which an earlier model's words must keep."""
        return self.refine and not self.init_from

    @property
    def finds_senses(self) -> bool:
        return self.refine and self.components > 1

    @property
    def tuning(self) -> Tuning:
        return definition_of(self.energy).tuning_for(self.components)

    @property
    def start(self) -> Start:
        """How a new row begins: the energy's tuning, rescaled to these settings."""
        variance = self.initial_variance
        tuning = self.tuning
        # Adagrad's sums of squared gradients start at a size that goes with the energy's own.
        squares = tuning.squares * definition_of(self.energy).scale(variance, self.dim) ** 2
        return Start(
            variance,
            spread=tuning.spread * math.sqrt(variance),
            split=tuning.split,
            mean_squares=squares / variance * USUAL_DIM / self.dim,
            other_squares=squares,
            jitter=min(tuning.jitter, 1 - 1 / self.variance_range),  # to stay within the range
        )


def epochs_for(tokens: int) -> int:
    """The default number of epochs: a small corpus needs more. An unknown size, 0, is large."""
    if not tokens:
        return USUAL_EPOCHS
    wanted = round(USUAL_EPOCHS * math.sqrt(LARGE_CORPUS / tokens))
    return min(max(wanted, USUAL_EPOCHS), MOST_EPOCHS)


def update_epochs_for(tokens: int, earlier_tokens: int) -> int:
    """An update leans on its own training only as far as its text outweighs the old."""
    both = tokens + earlier_tokens
    return max(math.ceil(epochs_for(both) * tokens / both), FEWEST_UPDATE_EPOCHS)


def resolve(given: TrainSettings, energy: EnergyDefinition, tokens: int) -> GaussianSettings:
    """Fill in the options that go by the energy and by the corpus's size, and check them."""
    usual_dim = USUAL_FULL_DIM if given.covariance == "full" else USUAL_DIM
    dim = given.dim or usual_dim
    tuning = energy.tuning_for(given.components or 1)
    variance = given.initial_variance or tuning.variance
    _check_initial_variance(variance, energy, dim)

    usual_epochs = epochs_for(tokens)
    epochs = given.epochs or usual_epochs
    # Adagrad travels as the root of its steps, and a longer way overfits the samples.
    for_epochs = math.sqrt(min(usual_epochs / epochs, 1))
    # It steps each coordinate alike, so a whole step grows as the root of the dimensions.
    for_dim = math.sqrt(USUAL_DIM / max(dim, USUAL_DIM))

    limits = energy.variance_limits(dim)
    options = filled(
        given,
        dim=dim,
        separate_contexts=False,
        epochs=epochs,
        breadth=_usual_breadth(given, energy),
        refine=given.breadth != "learned" and not given.separate_contexts,
        subwords=True,
        initial_variance=variance,
        margin=tuning.margin * energy.scale(variance, dim),
        rate=tuning.rate * for_dim * for_epochs,
        variance_rate=tuning.variance_rate * for_dim,
        weight_rate=tuning.weight_rate / for_dim,
        variance_range=limits.usual_range,
    )
    settings = GaussianSettings(**options)
    _check_full_dim(settings)
    _check_variance_range(settings, limits.widest_range)
    if not settings.finds_senses:
        return replace(settings, max_senses=None, sense_threshold=None)
    return replace(settings, sense_threshold=given.sense_threshold or SENSE_THRESHOLD)


def _usual_breadth(given: TrainSettings, energy: EnergyDefinition) -> str:
    """Variances come from the text, except where they would spoil the energy's own scores."""
    # A linear energy, as l2 is, is ruled by any real spread of variances; w2 is not for Gaussians.
    suits_information = energy.needs_gaussians and not energy.variances_settle
    if suits_information and not given.separate_contexts:
        return "information"
    return "learned"


def _check_initial_variance(variance: float, energy: EnergyDefinition, dim: int) -> None:
    limits = energy.variance_limits(dim)
    if limits.lowest_start <= variance <= limits.highest_start:
        return
    # A little inside the limits, so that the rounded figures are allowed too.
    lowest = limits.lowest_start * 1.00001
    highest = limits.highest_start * 0.99999
    raise WordgaussError(
        f"--initial-variance {variance:g} makes the {energy.name} energy vanish or overflow at "
        f"{dim} dimensions; use {lowest:.6g} to {highest:.6g}"
    )


def _check_full_dim(settings: GaussianSettings) -> None:
    if settings.covariance == "full" and settings.dim > MAX_FULL_DIM:
        raise WordgaussError(
            f"--covariance full takes --dim up to {MAX_FULL_DIM}, not {settings.dim}; try diagonal"
        )


def _check_variance_range(settings: GaussianSettings, widest_for_energy: float) -> None:
    lowest, highest = VARIANCE_LIMITS
    variance = settings.initial_variance
    widest = min(variance / lowest, highest / variance, widest_for_energy)
    if settings.variance_range > widest:
        rounded_down = math.floor(widest * 1000) / 1000
        raise WordgaussError(
            f"--variance-range {settings.variance_range:g} would overflow with these settings; "
            f"use 1 to {rounded_down:g}"
        )
