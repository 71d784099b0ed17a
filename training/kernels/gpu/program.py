"""The fused GPU step: one program does one record's energy, loss, gradient and update.

A record is a [slots, dimensions] block: the word in slot 0, then its contexts, then its negatives.
A wide one is taken a tile of dimensions at a time, so that several fit a multiprocessor.
As in the CPU loop, each component of a slot, the target, meets every source: the word's components
and, for an energy with an `own` part, the slot's. Numbers about those pairs are a
[slots, sources, targets] block. Programs run as in Hogwild, but their updates are atomic, so
records that share a word lose nothing.
"""

from functools import cache
from typing import Any, TypeAlias

import triton
import triton.language as tl

from wordgauss.training.kernels.terms import fused_form, with_names

Block: TypeAlias = tl.tensor


@triton.jit
def _sqrt(x: Block) -> Block:
    return tl.sqrt(x)


@cache
def compiled_term(energy: str) -> Any:
    return triton.jit(with_names(fused_form(energy).term, tl=tl, sqrt=_sqrt, Value=Block))


@triton.jit
def _read(at: Block, wanted: Block, otherwise: Block) -> Block:
    """Past the multiprocessor's own cache, which would not show other programs' updates."""
    return tl.load(at, wanted, otherwise, cache_modifier=".cg")


@triton.jit
def _variances(
    at: Block, used: Block, dims: Block, DIM: tl.constexpr, DIAGONAL: tl.constexpr
) -> Block:
    """[slots, TILE or 1], from the pointers `at` [slots, 1]."""
    if DIAGONAL:
        at, used = at + dims, used & (dims < DIM)
    return _read(at, used, 1.0)


@triton.jit
def _gap(source: Block, target: Block, used: Block, dims: Block, DIM: tl.constexpr) -> Block:
    real = used & (dims < DIM)
    return _read(source + dims, real, 0.0) - _read(target + dims, real, 0.0)


@triton.jit
def _energy(
    source: Block, target: Block, used: Block, TERM: tl.constexpr, DIM: tl.constexpr,
    TILE: tl.constexpr, TILES: tl.constexpr, VARIANCE: tl.constexpr, DIAGONAL: tl.constexpr,
) -> Block:  # fmt: skip
    """A pair's energy [slots, 1]; and, between spheres, the squared distance of their means."""
    summed = tl.zeros([used.shape[0], TILE], tl.float32)
    for tile in range(TILES):
        dims = tile * TILE + tl.arange(0, TILE)[None, :]
        gap = _gap(source, target, used, dims, DIM)
        if DIAGONAL:
            rest, ratio, _, _, _ = TERM(
                gap * gap,
                _variances(source + VARIANCE, used, dims, DIM, True),
                _variances(target + VARIANCE, used, dims, DIM, True),
                1.0,
            )
            summed += tl.where(dims < DIM, rest + 0.5 * tl.log(ratio), 0.0)
        else:
            summed += gap * gap
    square = tl.sum(summed, 1, keep_dims=True)
    energy = square
    if not DIAGONAL:
        variances = _read(source + VARIANCE, used, 1.0), _read(target + VARIANCE, used, 1.0)
        terms = TERM(square, variances[0], variances[1], 1.0 * DIM)
        energy = terms[0] + 0.5 * DIM * tl.log(terms[1])
    return energy, square


@triton.jit
def _slopes(
    source: Block, target: Block, used: Block, dims: Block, square: Block, TERM: tl.constexpr,
    DIM: tl.constexpr, VARIANCE: tl.constexpr, DIAGONAL: tl.constexpr,
) -> Block:  # fmt: skip
    """Of a pair's energy on one tile: by the source's mean, and by both log variances."""
    gap = _gap(source, target, used, dims, DIM)
    of_source = _variances(source + VARIANCE, used, dims, DIM, DIAGONAL)
    of_target = _variances(target + VARIANCE, used, dims, DIM, DIAGONAL)
    if DIAGONAL:
        _, _, by_square, by_source, by_target = TERM(gap * gap, of_source, of_target, 1.0)
        real = (dims < DIM).to(tl.float32)
        by_source, by_target = by_source * real, by_target * real
    else:
        _, _, by_square, by_source, by_target = TERM(square, of_source, of_target, 1.0 * DIM)
    return 2.0 * by_square * gap, by_source * of_source, by_target * of_target


@triton.jit
def _squares(slope: Block) -> Block:
    return tl.sum(slope * slope, 1, keep_dims=True)


@triton.jit
def _step_size(squares_at: Block, squares: Block, moves: Block, rate: Block) -> Block:
    """Adagrad. The atomic returns the sum as it stands, so simultaneous steps shrink in turn."""
    before = tl.atomic_add(squares_at, squares, moves, sem="relaxed")
    return rate * tl.rsqrt(tl.where(moves, before, 1.0) + squares)


@triton.jit
def _widen(at: Block, wanted: Block, growth: Block, low: Block, high: Block) -> None:
    variances = _read(at, wanted, 1.0)
    change = tl.clamp(variances * (1.0 + growth), low, high) - variances
    after = tl.atomic_add(at, change, wanted, sem="relaxed") + change
    # Steps that are each within the bounds can pass them together.
    tl.store(at, tl.clamp(after, low, high), wanted & ((after < low) | (after > high)))


@triton.jit
def _column(block: Block, index: Block, wanted: Block) -> Block:
    """[slots, 1]: the entry of a [slots, n] block at which `index` is `wanted`."""
    return tl.sum(tl.where(index == wanted, block, 0.0), 1, keep_dims=True)


@triton.jit
def _log_sum(terms: Block, wanted: Block) -> Block:
    """log Σ exp over each slot's `wanted` terms, and its derivative by each term."""
    terms = tl.where(wanted, terms, -1e30)
    peak = tl.max(terms, 1, keep_dims=True)
    mass = tl.sum(tl.exp(terms - peak), 1, keep_dims=True)
    return peak + tl.log(mass), tl.exp(terms - peak) / mass


@triton.jit(do_not_specialize=["heads", "negatives", "count"])
def train_records(
    table: Block, heads: Block, negatives: Block, losses: Block, scratch: Block, count: Block,
    margin: Block, rate: Block, variance_rate: Block, weight_rate: Block, low: Block, high: Block,
    TERM: tl.constexpr, OWN: tl.constexpr, IS_LINEAR: tl.constexpr,
    DIAGONAL: tl.constexpr, HEADS: tl.constexpr,
    NEGATIVES: tl.constexpr, SLOTS: tl.constexpr, DIM: tl.constexpr, TILE: tl.constexpr,
    TILES: tl.constexpr, K: tl.constexpr, KS: tl.constexpr, WIDTH: tl.constexpr,
    TABLES: tl.constexpr,
    VARIANCE: tl.constexpr, LOGIT: tl.constexpr, MEAN_SQUARES: tl.constexpr,
    VARIANCE_SQUARES: tl.constexpr, LOGIT_SQUARES: tl.constexpr, FRESH_SQUARES: tl.constexpr,
) -> None:  # fmt: skip
    """SLOTS and KS are the slots and K rounded up to powers of two. TILES of TILE cover DIM."""
    SOURCES: tl.constexpr = 2 * K if OWN != 0 else K
    # Slopes wait in scratch space until all are known, unless there is only one block of them.
    WAITS: tl.constexpr = K * TILES > 1
    SPAN: tl.constexpr = TILES * TILE
    VARIANCE_TILES: tl.constexpr = TILES if DIAGONAL else 1
    SLOPES: tl.constexpr = SPAN + VARIANCE_TILES * TILE
    slot, dims = tl.arange(0, SLOTS)[:, None], tl.arange(0, TILE)[None, :]
    across, component = tl.arange(0, SLOTS)[None, :], tl.arange(0, KS)[None, :]
    pair = tl.arange(0, 2 * KS * KS if OWN != 0 else KS * KS)[None, :]
    pair_source, pair_target = pair // K, pair % K
    is_word, is_head = slot == 0, slot < HEADS
    variance_columns = dims if DIAGONAL else tl.zeros([1, 1], tl.int32)
    loss = tl.zeros([SLOTS, SLOTS], tl.float32)

    record = tl.program_id(0)
    while record < count:
        head_ids = tl.load(heads + record * HEADS + slot, is_head, -1)
        is_dealt = (slot >= HEADS) & (slot < HEADS + NEGATIVES)
        ids = tl.maximum(
            head_ids, tl.load(negatives + record * NEGATIVES + slot - HEADS, is_dealt, -1)
        )
        heads_across = tl.load(heads + record * HEADS + across, across < HEADS, -1)
        clashes = tl.max((ids == heads_across).to(tl.int32), 1, keep_dims=True) > 0
        used = (ids >= 0) & (is_head | ~clashes)
        row_numbers = tl.maximum(ids, 0).to(tl.int64) * TABLES + tl.where(is_word, 0, TABLES - 1)
        rows = table + row_numbers * (K * WIDTH)
        word_row = tl.load(heads + record * HEADS).to(tl.int64) * (TABLES * K * WIDTH)
        word = table + word_row + tl.zeros([SLOTS, 1], tl.int64)

        if K > 1:
            logits = _read(rows + component * WIDTH + LOGIT, used & (component < K), 0.0)
            logits = tl.where(component < K, logits, -1e30)
            logits -= tl.max(logits, 1, keep_dims=True)
            log_weights = logits - tl.log(tl.sum(tl.exp(logits), 1, keep_dims=True))
            word_log_weights = tl.sum(tl.where(is_word, log_weights, 0.0), 0, keep_dims=True)
        terms = tl.full([SLOTS, pair.shape[1]], -1e30, tl.float32)
        distances = tl.zeros([SLOTS, pair.shape[1]], tl.float32)
        for s in range(SOURCES):
            for b in range(K):
                source = tl.where(s < K, word, rows) + s % K * WIDTH
                term, square = _energy(
                    source, rows + b * WIDTH, used, TERM, DIM, TILE, TILES, VARIANCE, DIAGONAL
                )
                distances = tl.where(pair == s * K + b, square, distances)
                if K > 1:
                    term += _column(
                        tl.where(s < K, word_log_weights, log_weights), component, s % K
                    )
                    term += _column(log_weights, component, b)
                terms = tl.where(pair == s * K + b, term, terms)
        if IS_LINEAR:
            overlaps = tl.where(used, tl.exp(tl.minimum(terms, 80.0)), 0.0)
            energies = tl.sum(tl.where(pair_source < K, 2.0, OWN) * overlaps, 1, keep_dims=True)
            shares = tl.where(pair_source < K, 2.0, 2 * OWN) * overlaps
        else:
            energies, shares = _log_sum(terms, pair_source < K)
            if OWN != 0:
                own_energies, own_shares = _log_sum(terms, pair_source >= K)
                energies, shares = energies + OWN * own_energies, shares + 2 * OWN * own_shares

        # Contexts run down the block and negatives across it.
        shortfall = margin - energies + tl.trans(energies)
        is_term = (used & is_head & ~is_word) & tl.trans(used & is_dealt)
        active = tl.where(is_term & (shortfall > 0), 1.0 / NEGATIVES, 0.0)
        loss += tl.where(is_term, active * shortfall, 0.0)
        pulls = tl.sum(active, 1, keep_dims=True) - tl.trans(tl.sum(active, 0, keep_dims=True))
        forces = pulls * shares
        moves = (pulls != 0) | is_word

        own = scratch + (tl.program_id(0).to(tl.int64) * SLOTS + slot) * (K * SLOPES)
        mean_squares = tl.zeros([SLOTS, KS], tl.float32)
        variance_squares = tl.zeros([SLOTS, KS], tl.float32)
        mean_slope = tl.zeros([SLOTS, TILE], tl.float32)
        variance_slope = tl.zeros([SLOTS, variance_columns.shape[1]], tl.float32)
        for b in tl.static_range(K):
            for tile in range(TILES):
                here = tile * TILE + dims
                mean_slope, variance_slope = (
                    tl.zeros_like(mean_slope),
                    tl.zeros_like(variance_slope),
                )
                for s in range(SOURCES):
                    source, target = tl.where(s < K, word, rows) + s % K * WIDTH, rows + b * WIDTH
                    square, force = (
                        _column(distances, pair, s * K + b),
                        _column(forces, pair, s * K + b),
                    )
                    by_mean, by_source, by_target = _slopes(
                        source, target, used, here, square, TERM, DIM, VARIANCE, DIAGONAL
                    )
                    mean_slope -= force * by_mean
                    variance_slope += force * by_target
                    if s < K:  # the word's component b, as the source for every slot's component s
                        if K > 1:
                            source, target = word + b * WIDTH, rows + s * WIDTH
                            square, force = (
                                _column(distances, pair, b * K + s),
                                _column(forces, pair, b * K + s),
                            )
                            by_mean, by_source, by_target = _slopes(
                                source, target, used, here, square, TERM, DIM, VARIANCE, DIAGONAL
                            )
                        mean_slope += tl.where(
                            is_word, tl.sum(force * by_mean, 0, keep_dims=True), 0.0
                        )
                        variance_slope += tl.where(
                            is_word, tl.sum(force * by_source, 0, keep_dims=True), 0.0
                        )
                is_new = (
                    tile < VARIANCE_TILES
                )  # every tile gives a sphere's variance the same slope
                mean_squares += tl.where(component == b, _squares(mean_slope), 0.0)
                variance_squares += tl.where(
                    (component == b) & is_new, _squares(variance_slope), 0.0
                )
                if WAITS:
                    tl.store(own + b * SLOPES + here, mean_slope)
                    if is_new:
                        tl.store(
                            own + b * SLOPES + SPAN + tile * TILE + variance_columns, variance_slope
                        )
        tl.debug_barrier()

        for b in tl.static_range(K):
            at, squares = rows + b * WIDTH, _column(mean_squares, component, b)
            step = _step_size(at + MEAN_SQUARES, squares / DIM, moves, rate)
            tl.atomic_add(at + FRESH_SQUARES, squares, moves, sem="relaxed")
            for tile in range(TILES):
                here = tile * TILE + dims
                if WAITS:
                    mean_slope = tl.load(own + b * SLOPES + here)
                tl.atomic_add(at + here, step * mean_slope, moves & (here < DIM), sem="relaxed")

            squares = _column(variance_squares, component, b) / (DIM if DIAGONAL else 1)
            step = _step_size(at + VARIANCE_SQUARES, squares, moves, variance_rate)
            for tile in range(VARIANCE_TILES):
                columns = tile * TILE + variance_columns
                if WAITS:
                    variance_slope = tl.load(own + b * SLOPES + SPAN + columns)
                _widen(
                    at + VARIANCE + columns,
                    moves & (columns < DIM),
                    step * variance_slope,
                    low,
                    high,
                )

            if K > 1:
                with_word = tl.where(pair_source < K, forces, 0.0)
                by_own = tl.where(
                    is_word,
                    tl.sum(_column(with_word, pair_source, b)),
                    _column(forces, pair_target, b),
                )
                by_all = tl.where(is_word, tl.sum(with_word), tl.sum(forces, 1, keep_dims=True))
                by_logit = by_own - tl.exp(_column(log_weights, component, b)) * by_all
                step = _step_size(at + LOGIT_SQUARES, by_logit * by_logit, moves, weight_rate)
                tl.atomic_add(at + LOGIT, step * by_logit, moves, sem="relaxed")
        tl.debug_barrier()
        record += tl.num_programs(0)
    tl.store(
        losses + tl.program_id(0), tl.load(losses + tl.program_id(0)) + tl.sum(loss).to(tl.float64)
    )
