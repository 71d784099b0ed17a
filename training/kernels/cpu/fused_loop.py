"""The fused CPU loop: energy, loss, gradient and update for one record after another.

It is compiled for one layout and energy, so every size below is a constant.

A record fills slots: the word in slot 0, then its contexts, then its negatives. Each component of
a slot, the target, meets every source: the word's components and, for an energy with an `own`
part, the slot's. Numbers about these pairs are stored [source][target][slot], so that one vector
covers several slots.
"""

from typing import Any

import numpy as np
from numba import cfunc, types

from wordgauss.formats.dataset import CONTEXTS
from wordgauss.training.kernels.cpu import simd
from wordgauss.training.kernels.cpu.simd import at, inlined, load, on_stack, splat, store, total
from wordgauss.training.kernels.layout import CACHE_LINE, LANES, Layout, round_up
from wordgauss.training.kernels.terms import fused_form, with_names

Pointer = Any
f32 = np.float32
HEADS = 1 + CONTEXTS
FIRST_CACHE = 2**13  # floats in a 32 kB L1 cache, which prefetched rows must not overflow
RATIOS_PER_LOG = 8 * LANES  # dimensions; the variance limits keep such a product within float32


def compiled_loop(layout: Layout, energy: str, negatives: int) -> Any:
    formula, OWN, IS_LINEAR = fused_form(energy)
    term = inlined(with_names(formula, sqrt=simd.sqrt))
    MEETS_ITSELF, DIAGONAL = OWN != 0, layout.covariance == "diagonal"
    K, DIM, SPAN, WIDTH, TABLES = (
        layout.components, layout.dim, layout.span, layout.width, layout.tables,
    )  # fmt: skip
    VARIANCE, LOGIT = layout.variance, layout.logit
    MEAN_SQUARES, VARIANCE_SQUARES = layout.mean_squares, layout.variance_squares
    LOGIT_SQUARES, FRESH_SQUARES = layout.logit_squares, layout.fresh_squares
    IS_MIXTURE, IS_LINKED = K > 1, K > 1 or MEETS_ITSELF
    ROW, USED = K * WIDTH, HEADS + negatives
    SLOTS, SOURCES = round_up(USED, LANES), 2 * K if MEETS_ITSELF else K
    # A burst of prefetches for wide rows would stall, so they are spread among the arithmetic.
    SPREADS_FETCH = layout.is_wide and not DIAGONAL
    AHEAD = 2 if 4 * USED * ROW < FIRST_CACHE else 1  # records between a prefetch and its use
    COMPONENTS, PAIRS = K * SLOTS, SOURCES * K * SLOTS
    CAN_MOVE_AT_ONCE = not (DIAGONAL or IS_MIXTURE)
    WHOLE_LINES = SPAN // CACHE_LINE * CACHE_LINE
    OWN_LOGARITHM = MEETS_ITSELF and not IS_LINEAR
    IN_FIRST_SUM = K * COMPONENTS if OWN_LOGARITHM else PAIRS

    @inlined
    def source_of(table: Pointer, rows: Pointer, slot: int, source: int) -> Pointer:
        return at(table, rows[0 if source < K else slot] + source % K * WIDTH)

    @inlined
    def source_lanes(values: Pointer, source: int, first: int) -> Any:
        """From `values` [component][slot], the source's for the slots from `first` on."""
        if source < K:
            return splat(values[source * SLOTS])
        return load(values, (source - K) * SLOTS + first)

    @inlined
    def read(mean: Pointer, k: int) -> Any:
        """A mean is padded only to half a line."""
        return simd.load_line(mean, k) if k < WHOLE_LINES else simd.load_half_line(mean, k)

    @inlined
    def write(mean: Pointer, k: int, line: Any) -> None:
        if k < WHOLE_LINES:
            simd.store_line(mean, k, line)
        else:
            simd.store_half_line(mean, k, line)

    @inlined
    def distances(
        table: Pointer, rows: Pointer, coming: Pointer, s: int, b: int, squares: Pointer
    ) -> None:
        for slot in range(1, USED):
            source, target = source_of(table, rows, slot, s), at(table, rows[slot] + b * WIDTH)
            sums = simd.zero_line()
            for k in range(0, SPAN, CACHE_LINE):
                if SPREADS_FETCH and s == 0:
                    simd.prefetch(table, coming[slot] + b * WIDTH + k)
                gap = read(source, k) - read(target, k)
                sums += gap * gap
            squares[slot] = total(sums)

    @inlined
    def measure_spherical(
        table: Pointer,
        rows: Pointer,
        coming: Pointer,
        variances: Pointer,
        pairs: Pointer,
        slopes: Pointer,
    ) -> None:
        """Fill `pairs` with each pair's energy, and `slopes` with its three derivatives."""
        for b in range(K):
            for slot in range(USED):
                variances[b * SLOTS + slot] = table[rows[slot] + b * WIDTH + VARIANCE]
            for s in range(SOURCES):
                if s != K + b:
                    distances(table, rows, coming, s, b, at(pairs, (s * K + b) * SLOTS))
        for s in range(SOURCES):
            for b in range(K):
                for first in range(0, SLOTS, LANES):
                    pair = (s * K + b) * SLOTS + first
                    rest, ratio, by_square, by_source, by_target = term(
                        load(pairs, pair),
                        source_lanes(variances, s, first),
                        load(variances, b * SLOTS + first),
                        splat(DIM),
                    )
                    store(slopes, pair, by_square)
                    store(slopes, PAIRS + pair, by_source)
                    store(slopes, 2 * PAIRS + pair, by_target)
                    store(slopes, 3 * PAIRS + pair, rest + (0.5 * DIM) * simd.log(ratio))

    @inlined
    def measure_diagonal(table: Pointer, rows: Pointer, pairs: Pointer) -> None:
        for slot in range(1, USED):
            for b in range(K):
                target = at(table, rows[slot] + b * WIDTH)
                for s in range(SOURCES):
                    source, energies = source_of(table, rows, slot, s), splat(0)
                    for block in range(0, SPAN, RATIOS_PER_LOG):
                        product = splat(1)
                        for k in range(block, min(block + RATIOS_PER_LOG, SPAN), LANES):
                            gap = load(source, k) - load(target, k)
                            rest, ratio, _, _, _ = term(
                                gap * gap,
                                load(source, VARIANCE + k),
                                load(target, VARIANCE + k),
                                splat(1),
                            )
                            if k + LANES > DIM:
                                real = simd.first_lanes(DIM % LANES)
                                rest, ratio = rest * real, ratio * real + (1 - real)
                            energies += rest
                            product *= ratio
                        energies += 0.5 * simd.log(product)
                    pairs[(s * K + b) * SLOTS + slot] = total(energies)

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

    @inlined
    def differentiate(
        table: Pointer,
        rows: Pointer,
        slot: int,
        forces: Pointer,
        slopes: Pointer,
        ascent: Pointer,
        own: Pointer,
    ) -> None:
        """Write the slot's direction of ascent, laid out like its row, and add to the word's."""
        for b in range(K):
            target, out = at(table, rows[slot] + b * WIDTH), at(ascent, slot * ROW + b * WIDTH)
            mean_squares, variance_squares = splat(0), splat(0)
            for k in range(0, SPAN, LANES):
                move, widen = splat(0), splat(0)
                for s in range(SOURCES):
                    pair, source = (s * K + b) * SLOTS + slot, source_of(table, rows, slot, s)
                    gap, word = load(source, k) - load(target, k), at(own, s * WIDTH)
                    if DIAGONAL:
                        _, _, by_square, by_source, by_target = term(
                            gap * gap,
                            load(source, VARIANCE + k),
                            load(target, VARIANCE + k),
                            splat(1),
                        )
                        force = splat(forces[pair])
                        if k + LANES > DIM:
                            force *= simd.first_lanes(DIM % LANES)
                        push = gap * by_square * (2 * force)
                        widen += force * by_target
                        if s < K:
                            store(word, VARIANCE + k, load(word, VARIANCE + k) + force * by_source)
                    else:
                        push = gap * (f32(2) * forces[pair] * slopes[pair])
                    if DIAGONAL or s != K + b:
                        move -= push
                    if s < K:
                        store(word, k, load(word, k) + push)
                store(out, k, move)
                mean_squares += move * move
                if DIAGONAL:
                    widen *= load(target, VARIANCE + k)
                    store(out, VARIANCE + k, widen)
                    variance_squares += widen * widen
            out[MEAN_SQUARES] = total(mean_squares)
            if DIAGONAL:
                out[VARIANCE_SQUARES] = total(variance_squares)
            by_variance, by_log_weight = f32(0), f32(0)
            for s in range(SOURCES):
                pair = (s * K + b) * SLOTS + slot
                by_variance += forces[pair] * slopes[2 * PAIRS + pair]
                by_log_weight += forces[pair]
                if s < K and not DIAGONAL:
                    own[s * WIDTH + VARIANCE] += forces[pair] * slopes[PAIRS + pair]
                if s < K and IS_MIXTURE:
                    own[s * WIDTH + LOGIT] += forces[pair]
            if not DIAGONAL:
                out[VARIANCE] = by_variance * target[VARIANCE]
            if IS_MIXTURE:
                out[LOGIT] = by_log_weight

    @inlined
    def finish_word(word: Pointer, ascent: Pointer) -> None:
        """Bring the word's summed direction into the form that `differentiate` writes."""
        for base in range(0, ROW, WIDTH):
            mean_squares, variance_squares = simd.zero_line(), splat(0)
            for k in range(0, SPAN, CACHE_LINE):
                mean_squares += read(at(ascent, base), k) * read(at(ascent, base), k)
            ascent[base + MEAN_SQUARES] = total(mean_squares)
            if DIAGONAL:
                for k in range(base + VARIANCE, base + VARIANCE + SPAN, LANES):
                    widen = load(ascent, k) * load(word, k)
                    store(ascent, k, widen)
                    variance_squares += widen * widen
                ascent[base + VARIANCE_SQUARES] = total(variance_squares)
            else:
                ascent[base + VARIANCE] *= word[base + VARIANCE]

    @inlined
    def step_size(row: Pointer, column: int, squares: float, rate: float) -> float:
        summed = row[column] + squares
        row[column] = summed
        return rate / np.sqrt(summed)

    @inlined
    def mean_step(row: Pointer, squares: float, rate: float) -> float:
        row[FRESH_SQUARES] += squares
        return step_size(row, MEAN_SQUARES, squares * f32(1 / DIM), rate)

    @inlined
    def update_radius(row: Pointer, widen: float, rate: float, bounds: Any) -> None:
        step = step_size(row, VARIANCE_SQUARES, widen * widen, rate)
        row[VARIANCE] = min(max(row[VARIANCE] * (f32(1) + step * widen), bounds[0]), bounds[1])

    @inlined
    def update(row: Pointer, ascent: Pointer, weights: Pointer, rates: Any, bounds: Any) -> None:
        """Adagrad on each component's mean, log variances and logit."""
        (mean_rate, variance_rate, weight_rate), (low, high) = rates, bounds
        by_all_weights = f32(0)
        for b in range(K if IS_MIXTURE else 0):
            by_all_weights += ascent[b * WIDTH + LOGIT]
        for b in range(K):
            part, slope = at(row, b * WIDTH), at(ascent, b * WIDTH)
            step = mean_step(part, slope[MEAN_SQUARES], mean_rate)
            for k in range(0, SPAN, CACHE_LINE):
                write(part, k, read(part, k) + step * read(slope, k))
            if DIAGONAL:
                squares = slope[VARIANCE_SQUARES] * f32(1 / DIM)
                step = step_size(part, VARIANCE_SQUARES, squares, variance_rate)
                for k in range(VARIANCE, VARIANCE + SPAN, LANES):
                    grown = load(part, k) * (1 + step * load(slope, k))
                    store(part, k, simd.minimum(simd.maximum(grown, low), high))
            else:
                update_radius(part, slope[VARIANCE], variance_rate, bounds)
            if IS_MIXTURE:
                by_logit = slope[LOGIT] - weights[b * SLOTS] * by_all_weights
                step = step_size(part, LOGIT_SQUARES, by_logit * by_logit, weight_rate)
                part[LOGIT] += step * by_logit

    @inlined
    def update_sphere(
        row: Pointer, word: Pointer, forces: Pointer, slopes: Pointer, own: Pointer,
        rates: Any, bounds: Any,
    ) -> None:  # fmt: skip
        """`differentiate` and `update` in one pass: here a step's size follows from the distance.

        `forces` and `slopes` start at the row's slot.
        """
        push, by_variance = f32(2) * forces[0] * slopes[0], f32(0)
        step = push * mean_step(row, push * push * slopes[4 * PAIRS], rates[0])
        for k in range(0, SPAN, CACHE_LINE):
            gap = read(word, k) - read(row, k)
            write(own, k, read(own, k) + push * gap)
            write(row, k, read(row, k) - step * gap)
        own[VARIANCE] += forces[0] * slopes[PAIRS]
        for pair in range(0, PAIRS, SLOTS):
            by_variance += forces[pair] * slopes[2 * PAIRS + pair]
        update_radius(row, by_variance * row[VARIANCE], rates[1], bounds)

    @inlined
    def row_of(word: int, slot: int) -> int:
        return (max(word, 0) * TABLES + (TABLES - 1 if slot else 0)) * ROW

    @inlined
    def locate(heads: Pointer, dealt: Pointer, rows: Pointer, counts: Pointer) -> None:
        """Each slot's row, and whether it counts: padding and clashing negatives do not."""
        for slot in range(HEADS):
            rows[slot] = row_of(heads[slot], slot)
            counts[slot] = f32(slot > 0 and heads[slot] >= 0)
        for slot in range(HEADS, USED):
            word = dealt[slot - HEADS]
            is_fair = (word >= 0) & (simd.matches(heads, HEADS, word) == 0)
            rows[slot], counts[slot] = row_of(word, slot), f32(is_fair)

    @inlined
    def repeats(heads: Pointer, dealt: Pointer) -> bool:
        """Whether a context or a negative is there twice, and so must be read before it moves."""
        later = 0
        for i in range(1, CONTEXTS):
            later |= simd.matches(heads, HEADS, heads[i]) >> (i + 1)
        for i in range(negatives - 1):
            later |= simd.matches(dealt, negatives, dealt[i]) >> (i + 1)
        return later != 0

    @inlined
    def fetch(table: Pointer, ids: Pointer, first_slot: int, count: int) -> None:
        for slot in range(count):
            row = row_of(ids[slot], first_slot + slot)
            for line in range(0, ROW, CACHE_LINE):
                simd.prefetch(table, row + line)

    @inlined
    def begin_fetch(table: Pointer, heads: Pointer, dealt: Pointer, coming: Pointer) -> None:
        """Fetch the word and each row's last line. `distances` fetches the other means."""
        fetch(table, heads, 0, 1)
        for slot in range(1, USED):
            coming[slot] = row_of(heads[slot] if slot < HEADS else dealt[slot - HEADS], slot)
            for end in range(WIDTH, ROW + 1, WIDTH):
                simd.prefetch(table, coming[slot] + end - CACHE_LINE)

    FIVE_PAIRS, TWO_SLOTS = 5 * PAIRS, 2 * SLOTS

    floats, ids = types.CPointer(types.float32), types.CPointer(types.int32)
    signature = types.float64(floats, ids, ids, floats, types.intp, *[types.float32] * 6)

    @cfunc(signature, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")
    def loop(
        table: Pointer, heads: Pointer, dealt: Pointer, ascent: Pointer, size: int, margin: float,
        mean_rate: float, variance_rate: float, weight_rate: float, low: float, high: float,
    ) -> float:  # fmt: skip
        rates, bounds = (mean_rate, variance_rate, weight_rate), (low, high)
        rows, moved = on_stack(SLOTS, np.int64), on_stack(SLOTS, np.int64)
        coming = on_stack(SLOTS, np.int64)
        counts, pulls = on_stack(SLOTS, f32), on_stack(TWO_SLOTS, f32)
        variances, weights = on_stack(COMPONENTS, f32), on_stack(COMPONENTS, f32)
        log_weights, linked = on_stack(COMPONENTS, f32), on_stack(SLOTS, f32)
        slopes = on_stack(FIVE_PAIRS, f32)
        squares = at(slopes, 4 * PAIRS)
        own = on_stack(ROW, f32)  # the word's direction, which can then stay in registers
        shares, pairs = on_stack(PAIRS, f32), at(slopes, 3 * PAIRS)
        energies, forces = (linked, shares) if IS_LINKED else (pairs, pulls)
        for component in range(COMPONENTS):
            variances[component] = bounds[0]  # unused lanes must stay finite
        loss = 0.0
        for record in range(size):
            ahead = min(record + AHEAD, size - 1)
            if SPREADS_FETCH:
                begin_fetch(table, at(heads, ahead * HEADS), at(dealt, ahead * negatives), coming)
            else:
                fetch(table, at(heads, ahead * HEADS), 0, HEADS)
            locate(at(heads, record * HEADS), at(dealt, record * negatives), rows, counts)
            if DIAGONAL:
                measure_diagonal(table, rows, pairs)
            else:
                measure_spherical(table, rows, coming, variances, squares, slopes)
            if not SPREADS_FETCH:
                fetch(table, at(dealt, ahead * negatives), HEADS, negatives)
            if IS_MIXTURE:
                mix_weights(table, rows, log_weights, weights)
            if IS_LINKED:
                link(pairs, log_weights, energies, shares)
            loss += rank(energies, counts, margin, pulls)
            if IS_LINKED:
                for pair in range(0, PAIRS, LANES):
                    store(forces, pair, load(shares, pair) * load(pulls, pair % SLOTS))

            moving = 0
            for slot in range(1, USED):  # without a branch, which could not be predicted
                moved[moving] = slot
                moving += pulls[slot] != 0
            if moving == 0:
                continue
            for k in range(ROW):
                own[k] = 0
            word = at(table, rows[0])
            in_two_passes = not CAN_MOVE_AT_ONCE or repeats(
                at(heads, record * HEADS), at(dealt, record * negatives)
            )
            for i in range(moving):
                slot = moved[i]
                if in_two_passes:
                    differentiate(table, rows, slot, forces, slopes, ascent, own)
                else:
                    row = at(table, rows[slot])
                    update_sphere(row, word, at(forces, slot), at(slopes, slot), own, rates, bounds)
            finish_word(word, own)
            update(word, own, weights, rates, bounds)
            for i in range(moving if in_two_passes else 0):
                slot = moved[i]
                row = at(table, rows[slot])
                update(row, at(ascent, slot * ROW), at(weights, slot), rates, bounds)
        return loss

    return loop
