"""The fused GPU step: one program does one record's energy, loss, gradient and update.

A record is a [slots, dimensions] block: the word in slot 0, then its contexts, then its negatives.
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
def _component(
    at: Block,
    used: Block,
    DIM: tl.constexpr,
    DIMS: tl.constexpr,
    VARIANCE: tl.constexpr,
    DIAGONAL: tl.constexpr,
) -> Block:
    """The means [slots, DIMS] and variances [slots, DIMS or 1] at the pointers `at` [slots, 1]."""
    dims = tl.arange(0, DIMS)[None, :]
    # Past the multiprocessor's own cache, which would not show other programs' updates.
    means = tl.load(at + dims, used & (dims < DIM), 0.0, cache_modifier=".cg")
    if DIAGONAL:
        variances = tl.load(at + VARIANCE + dims, used & (dims < DIM), 1.0, cache_modifier=".cg")
    else:
        variances = tl.load(at + VARIANCE, used, 1.0, cache_modifier=".cg")
    return means, variances


@triton.jit
def _pair(
    source: Block, target: Block, used: Block, TERM: tl.constexpr, DIM: tl.constexpr,
    DIMS: tl.constexpr, VARIANCE: tl.constexpr, DIAGONAL: tl.constexpr,
) -> Block:  # fmt: skip
    """A pair's energy [slots, 1], and its slopes by the source's mean and both log variances."""
    source_means, source_variances = _component(source, used, DIM, DIMS, VARIANCE, DIAGONAL)
    target_means, target_variances = _component(target, used, DIM, DIMS, VARIANCE, DIAGONAL)
    gap = source_means - target_means
    if DIAGONAL:
        real = (tl.arange(0, DIMS)[None, :] < DIM).to(tl.float32)
        rest, ratio, by_square, by_source, by_target = TERM(
            gap * gap, source_variances, target_variances, 1.0
        )
        energy = tl.sum(real * (rest + 0.5 * tl.log(ratio)), 1, keep_dims=True)
        by_source, by_target = by_source * real, by_target * real
    else:
        square = tl.sum(gap * gap, 1, keep_dims=True)
        rest, ratio, by_square, by_source, by_target = TERM(
            square, source_variances, target_variances, 1.0 * DIM
        )
        energy = rest + 0.5 * DIM * tl.log(ratio)
    return energy, 2.0 * by_square * gap, by_source * source_variances, by_target * target_variances


@triton.jit
def _step_size(squares_at: Block, slope: Block, count: Block, moves: Block, rate: Block) -> Block:
    """Adagrad. The atomic returns the sum as it stands, so simultaneous steps shrink in turn."""
    squares = tl.sum(slope * slope, 1, keep_dims=True) / count
    before = tl.atomic_add(squares_at, squares, moves, sem="relaxed")
    return rate * tl.rsqrt(tl.where(moves, before, 1.0) + squares)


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
    NEGATIVES: tl.constexpr, SLOTS: tl.constexpr, DIM: tl.constexpr, DIMS: tl.constexpr,
    K: tl.constexpr, KS: tl.constexpr, WIDTH: tl.constexpr, TABLES: tl.constexpr,
    VARIANCE: tl.constexpr, LOGIT: tl.constexpr, MEAN_SQUARES: tl.constexpr,
    VARIANCE_SQUARES: tl.constexpr, LOGIT_SQUARES: tl.constexpr, FRESH_SQUARES: tl.constexpr,
) -> None:  # fmt: skip
    """SLOTS, DIMS and KS are the slots, DIM and K rounded up to powers of two."""
    SOURCES: tl.constexpr = 2 * K if OWN != 0 else K
    slot, dims = tl.arange(0, SLOTS)[:, None], tl.arange(0, DIMS)[None, :]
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
            logits = tl.load(
                rows + component * WIDTH + LOGIT, used & (component < K), 0.0, cache_modifier=".cg"
            )
            logits = tl.where(component < K, logits, -1e30)
            logits -= tl.max(logits, 1, keep_dims=True)
            log_weights = logits - tl.log(tl.sum(tl.exp(logits), 1, keep_dims=True))
            word_log_weights = tl.sum(tl.where(is_word, log_weights, 0.0), 0, keep_dims=True)
        terms = tl.full([SLOTS, pair.shape[1]], -1e30, tl.float32)
        for s in range(SOURCES):
            for b in range(K):
                source = tl.where(s < K, word, rows) + s % K * WIDTH
                term = _pair(source, rows + b * WIDTH, used, TERM, DIM, DIMS, VARIANCE, DIAGONAL)[0]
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

        # A mixture's slopes wait in scratch space until all are known: updates would alter them.
        own = scratch + (tl.program_id(0) * SLOTS + slot) * (2 * K * DIMS)
        for b in tl.static_range(K):
            mean_slope = tl.zeros([SLOTS, DIMS], tl.float32)
            variance_slope = tl.zeros([SLOTS, variance_columns.shape[1]], tl.float32)
            for s in range(SOURCES):
                source = tl.where(s < K, word, rows) + s % K * WIDTH
                _, by_mean, by_source, by_target = _pair(
                    source, rows + b * WIDTH, used, TERM, DIM, DIMS, VARIANCE, DIAGONAL
                )
                force = _column(forces, pair, s * K + b)
                mean_slope -= force * by_mean
                variance_slope += force * by_target
                if s < K:  # the word's component b, as the source for every slot's component s
                    if K > 1:
                        _, by_mean, by_source, by_target = _pair(
                            word + b * WIDTH,
                            rows + s * WIDTH,
                            used,
                            TERM,
                            DIM,
                            DIMS,
                            VARIANCE,
                            DIAGONAL,
                        )
                        force = _column(forces, pair, b * K + s)
                    mean_slope += tl.where(is_word, tl.sum(force * by_mean, 0, keep_dims=True), 0.0)
                    variance_slope += tl.where(
                        is_word, tl.sum(force * by_source, 0, keep_dims=True), 0.0
                    )
            if K > 1:
                tl.store(own + 2 * b * DIMS + dims, mean_slope)
                tl.store(own + (2 * b + 1) * DIMS + variance_columns, variance_slope)
        tl.debug_barrier()

        for b in tl.static_range(K):
            at = rows + b * WIDTH
            if K > 1:
                mean_slope = tl.load(own + 2 * b * DIMS + dims)
                variance_slope = tl.load(own + (2 * b + 1) * DIMS + variance_columns)
            step = _step_size(at + MEAN_SQUARES, mean_slope, DIM, moves, rate)
            tl.atomic_add(at + dims, step * mean_slope, moves & (dims < DIM), sem="relaxed")
            squares = tl.sum(mean_slope * mean_slope, 1, keep_dims=True)
            tl.atomic_add(at + FRESH_SQUARES, squares, moves, sem="relaxed")

            step = _step_size(
                at + VARIANCE_SQUARES, variance_slope, DIM if DIAGONAL else 1, moves, variance_rate
            )
            variances_at, widens = (
                at + VARIANCE + variance_columns,
                moves & (variance_columns < DIM),
            )
            variances = tl.load(variances_at, widens, 1.0, cache_modifier=".cg")
            change = tl.clamp(variances * (1.0 + step * variance_slope), low, high) - variances
            after = tl.atomic_add(variances_at, change, widens, sem="relaxed") + change
            # Steps that are each within the bounds can pass them together.
            tl.store(
                variances_at, tl.clamp(after, low, high), widens & ((after < low) | (after > high))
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
                step = _step_size(at + LOGIT_SQUARES, by_logit, 1, moves, weight_rate)
                tl.atomic_add(at + LOGIT, step * by_logit, moves, sem="relaxed")
        tl.debug_barrier()
        record += tl.num_programs(0)
    tl.store(
        losses + tl.program_id(0), tl.load(losses + tl.program_id(0)) + tl.sum(loss).to(tl.float64)
    )
