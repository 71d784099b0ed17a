"""Adagrad on each component's mean, log variances and logit.

`updating` takes any row along a direction that is already known. Between spheres, a step's size
follows from the distances alone, so the other two find the direction and take it in one pass.
"""

from typing import Any

import numpy as np

from wordgauss.training.kernels.cpu import simd
from wordgauss.training.kernels.cpu.rows import line_access
from wordgauss.training.kernels.cpu.shape import BY_SOURCE, BY_TARGET, SQUARE, Shape
from wordgauss.training.kernels.cpu.simd import Pointer, at, inlined, load, splat, store, total
from wordgauss.training.kernels.layout import CACHE_LINE, LANES

f32 = np.float32


@inlined
def step_size(row: Pointer, column: int, squares: float, rate: float) -> float:
    summed = row[column] + squares
    row[column] = summed
    return rate / np.sqrt(summed)


def _scalar_steps(shape: Shape) -> tuple[Any, Any]:
    stored = shape.stored
    DIM, VARIANCE, FRESH_SQUARES = stored.dim, stored.variance, stored.fresh_squares
    MEAN_SQUARES, VARIANCE_SQUARES = stored.mean_squares, stored.variance_squares

    @inlined
    def mean_step(row: Pointer, squares: float, rate: float) -> float:
        row[FRESH_SQUARES] += squares
        return step_size(row, MEAN_SQUARES, squares * f32(1 / DIM), rate)

    @inlined
    def update_radius(row: Pointer, widen: float, rate: float, bounds: Any) -> None:
        step = step_size(row, VARIANCE_SQUARES, widen * widen, rate)
        row[VARIANCE] = min(max(row[VARIANCE] * (f32(1) + step * widen), bounds[0]), bounds[1])

    return mean_step, update_radius


def updating(shape: Shape) -> Any:
    stored, plain, SLOTS, DIAGONAL = shape.stored, shape.plain, shape.slots, shape.is_diagonal
    K, DIM, SPAN, WIDTH, VARIANCE = (
        plain.components,
        plain.dim,
        plain.span,
        plain.width,
        plain.variance,
    )
    LOGIT, MEAN_SQUARES, VARIANCE_SQUARES = plain.logit, plain.mean_squares, plain.variance_squares
    STORED_WIDTH, STORED_LOGIT, LOGIT_SQUARES = stored.width, stored.logit, stored.logit_squares
    (read, write), (read_plain, _) = line_access(stored), line_access(plain)
    mean_step, update_radius = _scalar_steps(shape)

    @inlined
    def update(
        row: Pointer, ascent: Pointer, weights: Pointer, rates: Any, bounds: Any, dither: Any
    ) -> None:
        (mean_rate, variance_rate, weight_rate), (low, high) = rates, bounds
        by_all_weights = f32(0)
        for b in range(K if K > 1 else 0):
            by_all_weights += ascent[b * WIDTH + LOGIT]
        for b in range(K):
            part, slope = at(row, b * STORED_WIDTH), at(ascent, b * WIDTH)
            step = mean_step(part, slope[MEAN_SQUARES], mean_rate)
            for k in range(0, SPAN, CACHE_LINE):
                write(part, k, read(part, k) + step * read_plain(slope, k), dither)
            if DIAGONAL:
                squares = slope[VARIANCE_SQUARES] * f32(1 / DIM)
                step = step_size(part, VARIANCE_SQUARES, squares, variance_rate)
                for k in range(VARIANCE, VARIANCE + SPAN, LANES):
                    grown = load(part, k) * (1 + step * load(slope, k))
                    store(part, k, simd.minimum(simd.maximum(grown, low), high))
            else:
                update_radius(part, slope[VARIANCE], variance_rate, bounds)
            if K > 1:
                by_logit = slope[LOGIT] - weights[b * SLOTS] * by_all_weights
                step = step_size(part, LOGIT_SQUARES, by_logit * by_logit, weight_rate)
                part[STORED_LOGIT] += step * by_logit

    return update


def sphere_moving(shape: Shape) -> Any:
    SPAN, VARIANCE, STORED_VARIANCE = shape.plain.span, shape.plain.variance, shape.stored.variance
    (read, write), (read_plain, write_plain) = line_access(shape.stored), line_access(shape.plain)
    SLOTS, PAIRS, (mean_step, update_radius) = shape.slots, shape.pairs, _scalar_steps(shape)

    @inlined
    def move_spheres(
        table: Pointer, rows: Pointer, moved: Pointer, count: int, word: Pointer, forces: Pointer,
        pairs: Pointer, weights: Pointer, own: Pointer, rates: Any, bounds: Any, dither: Any,
    ) -> None:  # fmt: skip
        """Update the `count` slots in `moved`, and add to the word's `own` direction."""
        for i in range(count):
            row, force, pair = at(table, rows[moved[i]]), at(forces, moved[i]), at(pairs, moved[i])
            push, by_variance = f32(2) * force[0] * pair[0], f32(0)
            step = push * mean_step(row, push * push * pair[SQUARE * PAIRS], rates[0])
            for k in range(0, SPAN, CACHE_LINE):
                gap = read_plain(word, k) - read(row, k)
                write_plain(own, k, read_plain(own, k) + push * gap, dither)
                write(row, k, read(row, k) - step * gap, dither)
            own[VARIANCE] += force[0] * pair[BY_SOURCE * PAIRS]
            for source in range(0, PAIRS, SLOTS):
                by_variance += force[source] * pair[BY_TARGET * PAIRS + source]
            update_radius(row, by_variance * row[STORED_VARIANCE], rates[1], bounds)

    return move_spheres


def mixture_moving(shape: Shape) -> Any:
    """The same for an energy with no `own` part. All slots' steps are sized at once, in lanes."""
    stored, plain, SLOTS, PAIRS, USED = (
        shape.stored,
        shape.plain,
        shape.slots,
        shape.pairs,
        shape.used,
    )
    K, DIM, SPAN, WIDTH = plain.components, plain.dim, plain.span, plain.width
    VARIANCE, LOGIT, STORED_WIDTH = plain.variance, plain.logit, stored.width
    FIRST, FRESH_SQUARES, COMPONENTS = stored.variance, stored.fresh_squares, K * SLOTS
    LAST_LINE = (SPAN - 1) // CACHE_LINE * CACHE_LINE  # which may be short
    # A component's five numbers from FIRST on, in the layout's order; then this step's. The new
    # mean is KEPT times itself, plus PULLS times the word's means, which it pushes by PUSHES.
    VARIANCES, LOGITS, OF_MEAN, OF_VARIANCE, OF_LOGIT = range(0, 5 * COMPONENTS, COMPONENTS)
    SQUARES, KEPT, PULLS = range(5 * COMPONENTS, 8 * COMPONENTS, COMPONENTS)
    PUSHES, NUMBERS, WORD_PAIRS, LINES = PULLS + PAIRS, PULLS + 2 * PAIRS, K * K, K * CACHE_LINE
    (read, write), (read_plain, write_plain) = line_access(stored), line_access(plain)

    @inlined
    def steps_for(sums: Pointer, squares: Any, rate: float) -> Any:
        summed = load(sums, 0) + squares
        store(sums, 0, summed)
        return rate / simd.sqrt(summed)

    @inlined
    def size_steps(
        numbers: Pointer, b: int, forces: Pointer, pairs: Pointer, weights: Pointer,
        apart: Pointer, rates: Any, bounds: Any,
    ) -> None:  # fmt: skip
        """For component b of some slots. `apart` has the squares between the word's components."""
        pushes, pushed, crossed = splat(0), splat(0), splat(0)
        by_variance, by_logit, by_all = splat(0), splat(0), splat(0)
        for s in range(K):
            pair = (s * K + b) * SLOTS
            push = 2 * load(forces, pair) * load(pairs, pair)
            pushes += push
            pushed += push * load(pairs, SQUARE * PAIRS + pair)
            for other in range(s):
                earlier = (other * K + b) * SLOTS
                crossed += (
                    push * (2 * apart[s * K + other]) * load(forces, earlier) * load(pairs, earlier)
                )
            by_variance += load(forces, pair) * load(pairs, BY_TARGET * PAIRS + pair)
            by_logit += load(forces, pair)
        for pair in range(0, PAIRS, SLOTS):
            by_all += load(forces, pair)
        own = at(numbers, b * SLOTS)
        squares = simd.maximum(pushes * pushed - crossed, 0)  # of the sum of the pushes
        store(own, SQUARES, squares)
        step = steps_for(at(own, OF_MEAN), squares * (1 / DIM), rates[0])
        store(own, KEPT, 1 + step * pushes)
        for source in range(0, PAIRS, COMPONENTS):
            push = -2 * load(forces, source + b * SLOTS) * load(pairs, source + b * SLOTS)
            store(own, PUSHES + source, push)
            store(own, PULLS + source, step * push)
        widen = by_variance * load(own, VARIANCES)
        step = steps_for(at(own, OF_VARIANCE), widen * widen, rates[1])
        grown = load(own, VARIANCES) * (1 + step * widen)
        store(own, VARIANCES, simd.minimum(simd.maximum(grown, bounds[0]), bounds[1]))
        by_logit -= load(weights, b * SLOTS) * by_all
        step = steps_for(at(own, OF_LOGIT), by_logit * by_logit, rates[2])
        store(own, LOGITS, load(own, LOGITS) + step * by_logit)

    @inlined
    def move_line(
        table: Pointer, rows: Pointer, moved: Pointer, count: int, word: Pointer, numbers: Pointer,
        own: Pointer, dither: Any, k: int,
    ) -> None:  # fmt: skip
        """A line of every mean, so that the word's lines and their sums can stay in registers."""
        sums = simd.on_stack(LINES, f32)
        for s in range(K):
            pushes = splat(0)
            for pair in range(s * COMPONENTS, (s + 1) * COMPONENTS, LANES):
                pushes -= load(numbers, PUSHES + pair)
            simd.store_line(
                sums, s * CACHE_LINE, total(pushes) * read_plain(at(word, s * WIDTH), k)
            )
        for i in range(count):
            for b in range(K):
                part, factors = (
                    at(table, rows[moved[i]] + b * STORED_WIDTH),
                    at(numbers, b * SLOTS + moved[i]),
                )
                mean = read(part, k)
                new = factors[KEPT] * mean
                for s in range(K):
                    summed, source = (
                        simd.load_line(sums, s * CACHE_LINE),
                        read_plain(at(word, s * WIDTH), k),
                    )
                    summed = simd.multiply_add(factors[PUSHES + s * COMPONENTS], mean, summed)
                    simd.store_line(sums, s * CACHE_LINE, summed)
                    new = simd.multiply_add(factors[PULLS + s * COMPONENTS], source, new)
                write(part, k, new, dither)
        for s in range(K):
            write_plain(at(own, s * WIDTH), k, simd.load_line(sums, s * CACHE_LINE), dither)

    @inlined
    def move_mixtures(
        table: Pointer, rows: Pointer, moved: Pointer, count: int, word: Pointer, forces: Pointer,
        pairs: Pointer, weights: Pointer, own: Pointer, rates: Any, bounds: Any, dither: Any,
    ) -> None:  # fmt: skip
        numbers, apart = simd.on_stack(NUMBERS, f32), simd.on_stack(WORD_PAIRS, f32)
        for i in range(count):
            for b in range(K):
                for kind in range(5):
                    number = table[rows[moved[i]] + b * STORED_WIDTH + FIRST + kind]
                    numbers[kind * COMPONENTS + b * SLOTS + moved[i]] = number
        for s in range(K):
            for other in range(s):
                sums = simd.zero_line()
                for k in range(0, SPAN, CACHE_LINE):
                    gap = read_plain(at(word, s * WIDTH), k) - read_plain(
                        at(word, other * WIDTH), k
                    )
                    sums += gap * gap
                apart[s * K + other] = total(sums)
            by_variance, by_log_weight = splat(0), splat(0)
            for pair in range(s * COMPONENTS, (s + 1) * COMPONENTS, LANES):
                by_variance += load(forces, pair) * load(pairs, BY_SOURCE * PAIRS + pair)
                by_log_weight += load(forces, pair)
            own[s * WIDTH + VARIANCE], own[s * WIDTH + LOGIT] = (
                total(by_variance),
                total(by_log_weight),
            )
        for b in range(K):
            for first in range(0, USED, LANES):
                lanes = at(forces, first), at(pairs, first), at(weights, first)
                size_steps(
                    at(numbers, first), b, lanes[0], lanes[1], lanes[2], apart, rates, bounds
                )
        for k in range(0, LAST_LINE, CACHE_LINE):
            move_line(table, rows, moved, count, word, numbers, own, dither, k)
        move_line(table, rows, moved, count, word, numbers, own, dither, LAST_LINE)
        for i in range(count):
            for b in range(K):
                part, here = at(table, rows[moved[i]] + b * STORED_WIDTH), b * SLOTS + moved[i]
                for kind in range(5):
                    part[FIRST + kind] = numbers[kind * COMPONENTS + here]
                part[FRESH_SQUARES] += numbers[SQUARES + here]

    return move_mixtures
