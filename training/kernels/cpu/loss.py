"""From the pairs' energies to each slot's, and from those to the ranking loss."""

from typing import Any

import numpy as np

from wordgauss.training.kernels.cpu import simd
from wordgauss.training.kernels.cpu.measuring import source_reader
from wordgauss.training.kernels.cpu.shape import HEADS, Shape
from wordgauss.training.kernels.cpu.simd import Pointer, inlined, load, splat, store, total
from wordgauss.training.kernels.layout import LANES

f32 = np.float32


def mixing(shape: Shape) -> Any:
    K, WIDTH, LOGIT = shape.stored.components, shape.stored.width, shape.stored.logit
    USED, SLOTS, COMPONENTS = shape.used, shape.slots, K * shape.slots

    @inlined
    def mix_weights(table: Pointer, rows: Pointer, logs: Pointer, weights: Pointer) -> None:
        """The softmax of each slot's logits, and its logarithm."""
        for slot in range(USED):
            for b in range(K):
                logs[b * SLOTS + slot] = table[rows[slot] + b * WIDTH + LOGIT]
        for first in range(0, SLOTS, LANES):
            peak, mass = load(logs, first), splat(0)
            for b in range(1, K):
                peak = simd.maximum(peak, load(logs, b * SLOTS + first))
            for here in range(first, COMPONENTS, SLOTS):
                weight = simd.exp(load(logs, here) - peak)
                store(weights, here, weight)
                mass += weight
            peak += simd.log(mass)
            for here in range(first, COMPONENTS, SLOTS):
                store(logs, here, load(logs, here) - peak)
                store(weights, here, load(weights, here) / mass)

    return mix_weights


def linking(shape: Shape) -> Any:
    K, SLOTS, SOURCES, PAIRS = shape.stored.components, shape.slots, shape.sources, shape.pairs
    (_, OWN, IS_LINEAR), COMPONENTS = shape.fused, K * SLOTS
    OWN_LOGARITHM, source_lanes = OWN != 0 and not IS_LINEAR, source_reader(shape)
    IN_FIRST_SUM = K * COMPONENTS if OWN_LOGARITHM else PAIRS

    @inlined
    def link(pairs: Pointer, log_weights: Pointer, energies: Pointer, shares: Pointer) -> None:
        """Each slot's energy, and its derivative by each pair's.

        A slot is both ends of its own pairs, which doubles their slope.
        """
        for first in range(0, SLOTS, LANES):
            peak, mass = splat(-3e38), splat(0)
            own_peak, own_mass = peak, mass
            for s in range(SOURCES):
                for b in range(K):
                    pair = (s * K + b) * SLOTS + first
                    weighted = load(pairs, pair) + source_lanes(log_weights, s, first)
                    weighted += load(log_weights, b * SLOTS + first)
                    store(shares, pair, weighted)
                    if OWN_LOGARITHM and s >= K:
                        own_peak = simd.maximum(own_peak, weighted)
                    else:
                        peak = simd.maximum(peak, weighted)
            for pair in range(first, IN_FIRST_SUM, SLOTS):
                overlap = simd.exp(load(shares, pair) - (splat(0) if IS_LINEAR else peak))
                if IS_LINEAR:
                    with_word = pair < K * COMPONENTS
                    mass += overlap * (2 if with_word else OWN)
                    overlap *= 2 if with_word else 2 * OWN
                else:
                    mass += overlap
                store(shares, pair, overlap)
            if IS_LINEAR:
                store(energies, first, mass)
            else:
                store(energies, first, peak + simd.log(mass))
                inverse = 1 / mass
                for pair in range(first, IN_FIRST_SUM, SLOTS):
                    store(shares, pair, load(shares, pair) * inverse)
            if OWN_LOGARITHM:
                for pair in range(IN_FIRST_SUM + first, PAIRS, SLOTS):
                    store(shares, pair, simd.exp(load(shares, pair) - own_peak))
                    own_mass += load(shares, pair)
                store(
                    energies, first, load(energies, first) + OWN * (own_peak + simd.log(own_mass))
                )
                for pair in range(IN_FIRST_SUM + first, PAIRS, SLOTS):
                    store(shares, pair, load(shares, pair) * (2 * OWN / own_mass))

    return link


def ranking(shape: Shape) -> Any:
    negatives, USED, SLOTS = shape.negatives, shape.used, shape.slots

    @inlined
    def rank(energies: Pointer, counts: Pointer, margin: float, pulls: Pointer) -> float:
        """The record's loss. `pulls` gets minus its derivative by each slot's energy."""
        is_context = load(counts, 0) * simd.first_lanes(HEADS)
        slack, loss, context_pulls = margin - load(energies, 0), splat(0), splat(0)
        for slot in range(HEADS, USED):
            shortfall = slack + energies[slot]
            active = simd.is_positive(shortfall) * is_context * (counts[slot] * f32(1 / negatives))
            loss += active * shortfall
            context_pulls += active
            pulls[SLOTS + slot] = -total(active)
        store(pulls, 0, context_pulls)
        for slot in range(HEADS, USED):
            pulls[slot] = pulls[SLOTS + slot]
        return total(loss)

    return rank
