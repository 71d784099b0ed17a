"""Each model's and energy's defaults, and the settings that cannot work.

docs/models.md gives the reasons for the values.
"""

import math
from dataclasses import fields, replace
from typing import Any, NamedTuple

from wordgauss.energies import ENERGIES, SINGLE_COMPONENT_ONLY
from wordgauss.errors import WordgaussError
from wordgauss.settings import MAX_FULL_DIM, TrainSettings, flag
from wordgauss.training.kernels import Objective
from wordgauss.training.kernels.layout import Layout
from wordgauss.training.kernels.table import Start

UNIT_OVERLAP_VARIANCE = 1 / (4 * math.pi)  # where ∫ f f = 1 in any dimension
VARIANCE_LIMITS = (1e-3, 1e3)
FULL_SOFTMAX_WORDS = 2000
_MAX_OVERLAP_SCALE = 10

_ALWAYS = {"model", "dim", "seed"}
_DISTRIBUTION = {
    *("energy", "energy_file", "covariance", "components", "separate_contexts", "epochs"),
    *("margin", "rate", "variance_rate", "weight_rate", "initial_variance", "variance_range"),
    *("breadth", "init_from"),
}
_OPTIONS = {"lsa": set(), "nnlm": {"epochs", "rate", "order", "hidden", "softmax", "batch_size"}}


class Tuning(NamedTuple):
    """What works for an energy at 50 dimensions. Lengths are in starting deviations."""

    margin: float
    rate: float
    variance_rate: float
    spread: float
    squares: float
    variance: float = 1.0
    weight_rate: float = 0.1
    split: float = 1.0
    jitter: float = 0.0


_TUNINGS = {
    "el": Tuning(margin=0.7, rate=0.6, variance_rate=0.1, spread=0.3, squares=0.1),
    "kl": Tuning(margin=1.4, rate=0.6, variance_rate=0.02, spread=0.3, squares=0.4),
    "l2": Tuning(
        0.2, rate=0.6, variance_rate=0.05, spread=0.3, squares=1, variance=UNIT_OVERLAP_VARIANCE
    ),
    "w2": Tuning(margin=2.8, rate=0.6, variance_rate=0.1, spread=0.3, squares=1.6, jitter=0.02),
}


def _tuning(settings: Any) -> Tuning:
    tuning = _TUNINGS.get(settings.energy, _TUNINGS["el"])
    if settings.components == 1:
        return tuning
    if settings.energy == "l2":  # each component feels only its weight's share of a gradient
        return tuning._replace(squares=tuning.squares / settings.components**2)
    return tuning._replace(margin=1.0)  # room for senses to part


def _filled(settings: TrainSettings, **defaults: Any) -> Any:
    unset = {name: value for name, value in defaults.items() if getattr(settings, name) is None}
    return replace(settings, **unset)


def resolve(given: TrainSettings, words: int, tokens: int) -> TrainSettings:
    """Fill in every option that the model has, and refuse those that it has not."""
    settings = _filled(given, model="word2gauss")
    allowed = _ALWAYS | _OPTIONS.get(settings.model, _DISTRIBUTION)
    for field in fields(settings):
        if field.name not in allowed and getattr(settings, field.name) is not None:
            raise WordgaussError(f"{flag(field.name)} does not apply to --model {settings.model}")
    if settings.model == "lsa":
        return _filled(settings, dim=50)
    if settings.model == "nnlm":
        return _filled(
            settings,
            dim=100,
            epochs=3,
            order=5,
            hidden=256,
            rate=0.004,
            softmax="sampled" if words > FULL_SOFTMAX_WORDS else "full",
            batch_size=min(max(tokens // 1000, 32), 2048),
        )
    return _resolve_distribution(settings)


def _resolve_distribution(given: TrainSettings) -> TrainSettings:
    settings = _filled(
        given,
        energy="w2" if given.model == "elliptical" else "el",
        covariance="spherical",
        dim=10 if given.covariance == "full" else 50,
        components=2 if given.model == "word2gm" else 1,
        separate_contexts=False,
        epochs=5,
        breadth="learned",
    )
    _check_combination(settings)
    tuning, dim = _tuning(settings), settings.dim
    settings = _filled(settings, initial_variance=tuning.variance)
    variance, margin, variance_range = settings.initial_variance, tuning.margin, 4.0
    if settings.energy == "l2":
        _check_l2_variance(variance, dim)
        margin *= _self_overlap(variance, dim)
        variance_range = min(variance_range, math.exp(10 / dim))
    elif settings.energy == "w2":
        margin *= variance
    shrink = math.sqrt(50 / max(dim, 50))
    settings = _filled(
        settings,
        margin=margin,
        rate=tuning.rate * shrink,
        variance_rate=tuning.variance_rate * shrink,
        weight_rate=tuning.weight_rate / shrink,
        variance_range=variance_range,
    )
    _check_variance_range(settings)
    return settings


def _check_combination(settings: Any) -> None:
    model, energy = settings.model, settings.energy
    if energy not in ENERGIES:
        raise WordgaussError(
            f"--energy must be one of {', '.join(ENERGIES)}, or one that --energy-file registers, "
            f"not {energy!r}"
        )
    if model == "word2gm" and energy in SINGLE_COMPONENT_ONLY:
        raise WordgaussError(
            f"--energy {energy} has no closed form between mixtures; "
            "for a divergence that has one, train word2gm with --energy l2"
        )
    if model == "elliptical" and energy in ("el", "kl", "l2"):
        raise WordgaussError(f"--energy {energy} holds only for Gaussians; elliptical takes w2")
    if model != "word2gm" and settings.components != 1:
        raise WordgaussError("--components needs --model word2gm")
    is_plain = (settings.components, settings.covariance) == (1, "spherical")
    if settings.breadth == "information" and (
        settings.separate_contexts or settings.init_from or not is_plain
    ):
        raise WordgaussError(
            "--breadth information takes one table of spherical Gaussians, trained afresh"
        )
    if settings.covariance == "full" and settings.dim > MAX_FULL_DIM:
        raise WordgaussError(
            f"--covariance full takes --dim up to {MAX_FULL_DIM}, not {settings.dim}; try diagonal"
        )


def _self_overlap(variance: float, dim: int) -> float:
    return (variance / UNIT_OVERLAP_VARIANCE) ** (-dim / 2)


def _check_l2_variance(variance: float, dim: int) -> None:
    factor = min(_MAX_OVERLAP_SCALE ** (2 / dim), 10)
    low, high = UNIT_OVERLAP_VARIANCE / factor, UNIT_OVERLAP_VARIANCE * factor
    if not low <= variance <= high:
        raise WordgaussError(
            f"--initial-variance {variance:g} makes the l2 energy vanish or overflow at {dim} "
            f"dimensions; use {low * 1.00001:.6g} to {high * 0.99999:.6g}"
        )


def _check_variance_range(settings: Any) -> None:
    (low, high), variance = VARIANCE_LIMITS, settings.initial_variance
    widest = min(variance / low, high / variance)
    if settings.energy == "l2":
        widest = min(widest, math.exp(40 / settings.dim))
    if settings.variance_range > widest:
        raise WordgaussError(
            f"--variance-range {settings.variance_range:g} would overflow with these settings; "
            f"use 1 to {math.floor(widest * 1000) / 1000:g}"
        )


def objective_of(settings: Any) -> Objective:
    """`settings` are resolved. Only the means' rate is a length, so the others are rescaled."""
    tables = 2 if settings.separate_contexts else 1
    deviation = math.sqrt(settings.initial_variance)
    return Objective(
        Layout(settings.dim, settings.covariance, settings.components, tables),
        settings.energy,
        settings.margin,
        settings.variance_rate / deviation,
        settings.weight_rate / deviation,
        settings.initial_variance / settings.variance_range,
        settings.initial_variance * settings.variance_range,
    )


def mean_rate_of(settings: Any) -> float:
    return settings.rate * math.sqrt(settings.initial_variance)


def start_of(settings: Any) -> Start:
    tuning, variance, dim = _tuning(settings), settings.initial_variance, settings.dim
    energy_scale = {"w2": variance}.get(settings.energy, 1.0)
    if settings.energy == "l2":
        energy_scale = _self_overlap(variance, dim)
    squares = tuning.squares * energy_scale**2
    return Start(
        variance,
        spread=tuning.spread * math.sqrt(variance),
        split=tuning.split,
        mean_squares=squares / variance * 50 / dim,
        other_squares=squares,
        jitter=min(tuning.jitter, 1 - 1 / settings.variance_range),
    )
