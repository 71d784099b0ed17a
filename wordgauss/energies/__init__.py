"""The energies, each written once. They run on NumPy arrays (queries) and torch tensors (training).

A higher energy means more alike. Leading axes broadcast.
"""

import math
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from wordgauss.errors import WordgaussError

Array = Any  # a NumPy array or a torch tensor


class Density(NamedTuple):
    """Gaussian mixtures of K components in d dimensions. A single Gaussian has K = 1."""

    means: Array  # [..., K, d]
    covariances: Array  # spherical [..., K, 1], diagonal [..., K, d] or full [..., K, d, d]
    weights: Array  # [..., K]

    @property
    def is_full(self) -> bool:
        return bool(self.covariances.ndim > self.means.ndim)


Energy = Callable[[Density, Density], Array]
ENERGIES: dict[str, Energy] = {}
BUILT_IN: tuple[str, ...] = ()


def register_energy(name: str) -> Callable[[Energy], Energy]:
    """Make `function(f, g)` an energy. Training calls it with f the context and g the word."""

    if name in BUILT_IN:
        raise WordgaussError(f"{name} is a built-in energy; give yours another name")

    def register(function: Energy) -> Energy:
        ENERGIES[name] = function
        return function

    return register


def _library(array: Array) -> Any:
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


def _gaussian_terms(gap: Array, covariance: Array) -> tuple[Array, Array]:
    """The squared Mahalanobis length of `gap`, and the log determinant."""
    xp = _library(gap)
    if covariance.ndim > gap.ndim:
        solved = xp.linalg.solve(covariance, gap[..., None])[..., 0]
        return (gap * solved).sum(-1), xp.linalg.slogdet(covariance)[1]
    return (gap**2 / covariance).sum(-1), gap.shape[-1] * xp.log(covariance).mean(-1)


@register_energy("el")
def log_overlap(f: Density, g: Density) -> Array:
    """Expected likelihood: log ∫ f g = log Σᵢ Σⱼ pᵢ qⱼ N(0; μᵢ - μⱼ, Σᵢ + Σⱼ)."""
    xp = _library(f.means)
    gap = f.means[..., :, None, :] - g.means[..., None, :, :]
    if f.is_full:
        covariance = f.covariances[..., :, None, :, :] + g.covariances[..., None, :, :, :]
    else:
        covariance = f.covariances[..., :, None, :] + g.covariances[..., None, :, :]
    distance, log_determinant = _gaussian_terms(gap, covariance)
    log_normal = -0.5 * (distance + log_determinant + gap.shape[-1] * math.log(2 * math.pi))
    terms = log_normal + xp.log(f.weights[..., :, None] * g.weights[..., None, :])
    peak = xp.amax(terms, axis=(-2, -1))
    return peak + xp.log(xp.exp(terms - peak[..., None, None]).sum((-2, -1)))


@register_energy("l2")
def negative_l2(f: Density, g: Density) -> Array:
    """-∫ (f - g)² = 2 ∫ f g - ∫ f f - ∫ g g."""
    exp = _library(f.means).exp
    return 2 * exp(log_overlap(f, g)) - (exp(log_overlap(f, f)) + exp(log_overlap(g, g)))


@register_energy("kl")
def negative_kl(f: Density, g: Density) -> Array:
    """-KL(f ‖ g), between single Gaussians."""
    xp, gap = _library(f.means), f.means - g.means
    dim = gap.shape[-1]
    distance, log_determinant_g = _gaussian_terms(gap, g.covariances)
    _, log_determinant_f = _gaussian_terms(f.means, f.covariances)
    if f.is_full:
        trace = (xp.linalg.inv(g.covariances) * f.covariances).sum((-2, -1))
    else:
        trace = dim * (f.covariances / g.covariances).mean(-1)
    return -0.5 * (trace + distance - dim + log_determinant_g - log_determinant_f)[..., 0]


@register_energy("w2")
def negative_w2(f: Density, g: Density) -> Array:
    """Minus the squared 2-Wasserstein distance, between two members of one elliptical family."""
    xp, gap = _library(f.means), f.means - g.means
    if f.is_full:
        # tr (A^½ B A^½)^½ is the sum of the singular values of Lᵀ M, for Cholesky factors L and M.
        # Unlike a matrix root's, that gradient stays finite where eigenvalues coincide.
        left, right = xp.linalg.cholesky(f.covariances), xp.linalg.cholesky(g.covariances)
        shared = xp.linalg.svdvals(left.mT @ right).sum(-1)
        bures = (left**2).sum((-2, -1)) + (right**2).sum((-2, -1)) - 2 * shared
    else:
        bures = gap.shape[-1] * ((xp.sqrt(f.covariances) - xp.sqrt(g.covariances)) ** 2).mean(-1)
    return -((gap**2).sum(-1) + bures)[..., 0]


BUILT_IN = tuple(ENERGIES)
SINGLE_COMPONENT_ONLY = frozenset({"kl", "w2"})  # between mixtures these have no closed form
