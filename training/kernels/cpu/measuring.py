"""Each pair's energy, and for spherical covariances its slopes."""

from typing import Any

from wordgauss.training.kernels.cpu import simd
from wordgauss.training.kernels.cpu.rows import line_access
from wordgauss.training.kernels.cpu.shape import BY_SOURCE, BY_TARGET, ENERGY, SQUARE, Shape
from wordgauss.training.kernels.cpu.simd import Pointer, at, inlined, load, splat, store, total
from wordgauss.training.kernels.layout import CACHE_LINE, LANES
from wordgauss.training.kernels.terms import with_names

RATIOS_PER_LOG = 8 * LANES  # dimensions; the variance limits keep such a product within float32


def compiled_term(shape: Shape) -> Any:
    return inlined(with_names(shape.fused.term, sqrt=simd.sqrt))


def source_reader(shape: Shape) -> Any:
    K, SLOTS = shape.stored.components, shape.slots

    @inlined
    def source_lanes(values: Pointer, source: int, first: int) -> Any:
        """From `values` [component][slot], the source's for the slots from `first` on."""
        if source < K:
            return splat(values[source * SLOTS])
        return load(values, (source - K) * SLOTS + first)

    return source_lanes


def spreads_fetch(shape: Shape) -> bool:
    """A burst of prefetches for wide rows would stall, so they are spread among the arithmetic."""
    return shape.stored.is_wide and not shape.is_diagonal


def spherical_measure(shape: Shape) -> Any:
    K, DIM, SPAN, WIDTH = (
        shape.stored.components,
        shape.stored.dim,
        shape.plain.span,
        shape.stored.width,
    )
    VARIANCE, PLAIN_WIDTH, SPREADS_FETCH = (
        shape.stored.variance,
        shape.plain.width,
        spreads_fetch(shape),
    )
    USED, SLOTS, SOURCES, PAIRS = shape.used, shape.slots, shape.sources, shape.pairs
    PER_FLOAT = 2 if shape.is_packed else 1
    (read, _), (read_plain, write_plain) = line_access(shape.stored), line_access(shape.plain)
    term, source_lanes = compiled_term(shape), source_reader(shape)

    @inlined
    def distance(row: Pointer, word: Pointer, coming: Pointer, s: int, b: int) -> float:
        sums = simd.zero_line()
        for k in range(0, SPAN, CACHE_LINE):
            if SPREADS_FETCH and s == 0 and k % (PER_FLOAT * CACHE_LINE) == 0:
                simd.prefetch(coming, b * WIDTH + k // PER_FLOAT)
            if s < K:
                gap = read(at(row, b * WIDTH), k) - read_plain(at(word, s * PLAIN_WIDTH), k)
            else:
                gap = read(at(row, (s - K) * WIDTH), k) - read(at(row, b * WIDTH), k)
            sums += gap * gap
        return total(sums)

    @inlined
    def measure(
        table: Pointer,
        rows: Pointer,
        coming: Pointer,
        word: Pointer,
        variances: Pointer,
        pairs: Pointer,
    ) -> None:
        """Copy the word's means into `word`, and fill `variances` [component][slot] and `pairs`."""
        for b in range(K):
            for k in range(0, SPAN, CACHE_LINE):
                line = read(at(table, rows[0] + b * WIDTH), k)
                write_plain(at(word, b * PLAIN_WIDTH), k, line, line)
            for slot in range(USED):
                variances[b * SLOTS + slot] = table[rows[slot] + b * WIDTH + VARIANCE]
        for slot in range(1, USED):
            row, next_row = at(table, rows[slot]), at(table, coming[slot])
            for b in range(K):
                for s in range(SOURCES):
                    if s != K + b:
                        square = distance(row, word, next_row, s, b)
                        pairs[SQUARE * PAIRS + (s * K + b) * SLOTS + slot] = square
        for s in range(SOURCES):
            for b in range(K):
                for first in range(0, SLOTS, LANES):
                    pair = at(pairs, (s * K + b) * SLOTS + first)
                    rest, ratio, by_square, by_source, by_target = term(
                        load(pair, SQUARE * PAIRS),
                        source_lanes(variances, s, first),
                        load(variances, b * SLOTS + first),
                        splat(DIM),
                    )
                    store(pair, 0, by_square)
                    store(pair, BY_SOURCE * PAIRS, by_source)
                    store(pair, BY_TARGET * PAIRS, by_target)
                    store(pair, ENERGY * PAIRS, rest + (0.5 * DIM) * simd.log(ratio))

    return measure


def diagonal_measure(shape: Shape) -> Any:
    K, DIM, SPAN, WIDTH = (
        shape.stored.components,
        shape.stored.dim,
        shape.plain.span,
        shape.stored.width,
    )
    USED, SLOTS, SOURCES, PAIRS = shape.used, shape.slots, shape.sources, shape.pairs
    VARIANCE, term = shape.stored.variance, compiled_term(shape)

    @inlined
    def measure(
        table: Pointer,
        rows: Pointer,
        coming: Pointer,
        word: Pointer,
        variances: Pointer,
        pairs: Pointer,
    ) -> None:
        """It fills only the pairs' energies."""
        for slot in range(1, USED):
            for b in range(K):
                target = at(table, rows[slot] + b * WIDTH)
                for s in range(SOURCES):
                    source, energies = (
                        at(table, rows[0 if s < K else slot] + s % K * WIDTH),
                        splat(0),
                    )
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
                    pairs[ENERGY * PAIRS + (s * K + b) * SLOTS + slot] = total(energies)

    return measure
