"""A row's direction of ascent, laid out like a row of 32-bit floats."""

from typing import Any

import numpy as np

from wordgauss.training.kernels.cpu import simd
from wordgauss.training.kernels.cpu.measuring import compiled_term
from wordgauss.training.kernels.cpu.rows import line_access
from wordgauss.training.kernels.cpu.shape import BY_SOURCE, BY_TARGET, Shape
from wordgauss.training.kernels.cpu.simd import Pointer, at, inlined, load, splat, store, total
from wordgauss.training.kernels.layout import CACHE_LINE, LANES

f32 = np.float32


def _spherical(shape: Shape) -> Any:
    plain, SLOTS, SOURCES, PAIRS = shape.plain, shape.slots, shape.sources, shape.pairs
    K, SPAN, WIDTH, VARIANCE = plain.components, plain.span, plain.width, plain.variance
    MEAN_SQUARES, STORED_WIDTH, STORED_VARIANCE = (
        plain.mean_squares,
        shape.stored.width,
        shape.stored.variance,
    )
    (read, _), (read_plain, write_plain) = line_access(shape.stored), line_access(plain)

    @inlined
    def component(
        row: Pointer,
        word: Pointer,
        b: int,
        forces: Pointer,
        pairs: Pointer,
        out: Pointer,
        own: Pointer,
    ) -> None:
        target, squares, by_variance = at(row, b * STORED_WIDTH), simd.zero_line(), f32(0)
        for k in range(0, SPAN, CACHE_LINE):
            move = simd.zero_line()
            for s in range(SOURCES):
                strength = f32(2) * forces[(s * K + b) * SLOTS] * pairs[(s * K + b) * SLOTS]
                if s < K:
                    push = strength * (read_plain(at(word, s * WIDTH), k) - read(target, k))
                    write_plain(
                        at(own, s * WIDTH), k, read_plain(at(own, s * WIDTH), k) + push, push
                    )
                else:
                    push = strength * (read(at(row, (s - K) * STORED_WIDTH), k) - read(target, k))
                move -= push
            write_plain(out, k, move, move)
            squares += move * move
        for s in range(SOURCES):
            pair = (s * K + b) * SLOTS
            by_variance += forces[pair] * pairs[BY_TARGET * PAIRS + pair]
            if s < K:
                own[s * WIDTH + VARIANCE] += forces[pair] * pairs[BY_SOURCE * PAIRS + pair]
        out[MEAN_SQUARES], out[VARIANCE] = total(squares), by_variance * target[STORED_VARIANCE]

    return component


def _diagonal(shape: Shape) -> Any:
    plain, SLOTS, SOURCES, term = shape.plain, shape.slots, shape.sources, compiled_term(shape)
    K, DIM, SPAN, WIDTH, VARIANCE = (
        plain.components,
        plain.dim,
        plain.span,
        plain.width,
        plain.variance,
    )
    MEAN_SQUARES, VARIANCE_SQUARES = plain.mean_squares, plain.variance_squares

    @inlined
    def component(
        row: Pointer,
        word: Pointer,
        b: int,
        forces: Pointer,
        pairs: Pointer,
        out: Pointer,
        own: Pointer,
    ) -> None:
        target, mean_squares, variance_squares = at(row, b * WIDTH), splat(0), splat(0)
        for k in range(0, SPAN, LANES):
            move, widen = splat(0), splat(0)
            for s in range(SOURCES):
                source, summed = at(word if s < K else row, s % K * WIDTH), at(own, s * WIDTH)
                gap, force = load(source, k) - load(target, k), splat(forces[(s * K + b) * SLOTS])
                _, _, by_square, by_source, by_target = term(
                    gap * gap, load(source, VARIANCE + k), load(target, VARIANCE + k), splat(1)
                )
                if k + LANES > DIM:
                    force *= simd.first_lanes(DIM % LANES)
                push = gap * by_square * (2 * force)
                widen += force * by_target
                move -= push
                if s < K:
                    store(summed, VARIANCE + k, load(summed, VARIANCE + k) + force * by_source)
                    store(summed, k, load(summed, k) + push)
            widen *= load(target, VARIANCE + k)
            store(out, k, move)
            store(out, VARIANCE + k, widen)
            mean_squares += move * move
            variance_squares += widen * widen
        out[MEAN_SQUARES], out[VARIANCE_SQUARES] = total(mean_squares), total(variance_squares)

    return component


def differentiating(shape: Shape) -> Any:
    K, WIDTH, LOGIT = shape.plain.components, shape.plain.width, shape.plain.logit
    SLOTS, SOURCES = shape.slots, shape.sources
    component = (_diagonal if shape.is_diagonal else _spherical)(shape)

    @inlined
    def differentiate(
        row: Pointer, word: Pointer, forces: Pointer, pairs: Pointer, ascent: Pointer, own: Pointer
    ) -> None:
        """Write a slot's `ascent`, and add to the word's `own`. The pairs start at its slot."""
        for b in range(K):
            component(row, word, b, forces, pairs, at(ascent, b * WIDTH), own)
            ascent[b * WIDTH + LOGIT] = 0
            for s in range(SOURCES if K > 1 else 0):
                ascent[b * WIDTH + LOGIT] += forces[(s * K + b) * SLOTS]
                if s < K:
                    own[s * WIDTH + LOGIT] += forces[(s * K + b) * SLOTS]

    return differentiate


def finishing_word(shape: Shape) -> Any:
    plain, DIAGONAL, (read, _) = shape.plain, shape.is_diagonal, line_access(shape.plain)
    K, SPAN, WIDTH, VARIANCE = plain.components, plain.span, plain.width, plain.variance
    MEAN_SQUARES, VARIANCE_SQUARES = plain.mean_squares, plain.variance_squares
    STORED_WIDTH, STORED_VARIANCE = shape.stored.width, shape.stored.variance

    @inlined
    def finish_word(row: Pointer, own: Pointer) -> None:
        """Bring the word's summed direction into the form that `differentiate` writes."""
        for b in range(K):
            ascent, variances = at(own, b * WIDTH), at(row, b * STORED_WIDTH + STORED_VARIANCE)
            mean_squares, variance_squares = simd.zero_line(), splat(0)
            for k in range(0, SPAN, CACHE_LINE):
                mean_squares += read(ascent, k) * read(ascent, k)
            ascent[MEAN_SQUARES] = total(mean_squares)
            if DIAGONAL:
                for k in range(0, SPAN, LANES):
                    widen = load(ascent, VARIANCE + k) * load(variances, k)
                    store(ascent, VARIANCE + k, widen)
                    variance_squares += widen * widen
                ascent[VARIANCE_SQUARES] = total(variance_squares)
            else:
                ascent[VARIANCE] *= variances[0]

    return finish_word
