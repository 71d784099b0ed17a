"""The fused CPU loop: energy, loss, gradient and update for one record after another.

It is compiled for one `Shape`, so every size below is a constant, and its parts are inlined.
"""

from typing import Any

import numpy as np
from numba import cfunc, types

from wordgauss.training.kernels.cpu import adagrad, gradients, loss, measuring, simd
from wordgauss.training.kernels.cpu.rows import finding
from wordgauss.training.kernels.cpu.shape import ENERGY, HEADS, Shape
from wordgauss.training.kernels.cpu.simd import Pointer, at, load, on_stack, store
from wordgauss.training.kernels.layout import LANES

f32 = np.float32
FIRST_CACHE = 2**13  # floats in a 32 kB L1 cache, which prefetched rows must not overflow


def compiled_loop(shape: Shape) -> Any:
    K, negatives, DIAGONAL = shape.stored.components, shape.negatives, shape.is_diagonal
    USED, SLOTS, PAIRS, ROW = shape.used, shape.slots, shape.pairs, K * shape.plain.width
    COMPONENTS, FIVE_PAIRS, TWO_SLOTS = K * SLOTS, 5 * PAIRS, 2 * SLOTS
    IS_LINKED, SPREADS_FETCH = K > 1 or shape.fused.own != 0, measuring.spreads_fetch(shape)
    CAN_MOVE_AT_ONCE = not (DIAGONAL or K > 1 and shape.fused.own != 0)
    # Records between a prefetch and its use.
    AHEAD = 2 if 4 * USED * K * shape.stored.width < FIRST_CACHE else 1

    locate, repeats, fetch, begin_fetch = finding(shape)
    measure = (measuring.diagonal_measure if DIAGONAL else measuring.spherical_measure)(shape)
    mix_weights, link, rank = loss.mixing(shape), loss.linking(shape), loss.ranking(shape)
    differentiate, finish_word = gradients.differentiating(shape), gradients.finishing_word(shape)
    update = adagrad.updating(shape)
    move = (adagrad.mixture_moving if K > 1 else adagrad.sphere_moving)(shape)

    floats, ids = types.CPointer(types.float32), types.CPointer(types.int32)
    signature = types.float64(floats, ids, ids, floats, *[types.intp] * 2, *[types.float32] * 6)

    @cfunc(signature, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")
    def loop(
        table: Pointer, all_heads: Pointer, all_dealt: Pointer, ascent: Pointer, size: int,
        run_mask: int, margin: float, mean_rate: float, variance_rate: float, weight_rate: float,
        low: float, high: float,
    ) -> float:  # fmt: skip
        rates, bounds = (mean_rate, variance_rate, weight_rate), (low, high)
        rows, moved = on_stack(SLOTS, np.int64), on_stack(SLOTS, np.int64)
        coming, counts, pulls = (
            on_stack(SLOTS, np.int64),
            on_stack(SLOTS, f32),
            on_stack(TWO_SLOTS, f32),
        )
        variances, weights = on_stack(COMPONENTS, f32), on_stack(COMPONENTS, f32)
        log_weights, linked = on_stack(COMPONENTS, f32), on_stack(SLOTS, f32)
        pairs, shares = on_stack(FIVE_PAIRS, f32), on_stack(PAIRS, f32)
        means, own = on_stack(ROW, f32), on_stack(ROW, f32)  # the word's, and its direction
        energies, forces = (linked, shares) if IS_LINKED else (at(pairs, ENERGY * PAIRS), pulls)
        for component in range(COMPONENTS):
            variances[component] = bounds[0]  # unused lanes must stay finite
        summed_loss, salt = 0.0, np.int64(min(mean_rate * 1e9, 1e18))
        for record in range(size):
            ahead = min(record + AHEAD, size - 1)
            heads, next_heads = at(all_heads, record * HEADS), at(all_heads, ahead * HEADS)
            dealt = at(all_dealt, (record & run_mask) * negatives)
            next_dealt = at(all_dealt, (ahead & run_mask) * negatives)
            if SPREADS_FETCH:
                begin_fetch(table, next_heads, next_dealt, coming)
            else:
                fetch(table, next_heads, 0, HEADS)
            locate(heads, dealt, rows, counts)
            measure(table, rows, coming, means, variances, pairs)
            if not SPREADS_FETCH:
                fetch(table, next_dealt, HEADS, negatives)
            if K > 1:
                mix_weights(table, rows, log_weights, weights)
            if IS_LINKED:
                link(at(pairs, ENERGY * PAIRS), log_weights, energies, shares)
            summed_loss += rank(energies, counts, margin, pulls)
            if IS_LINKED:
                for pair in range(0, PAIRS, LANES):
                    store(forces, pair, load(shares, pair) * load(pulls, pair % SLOTS))

            count = 0
            for slot in range(1, USED):  # without a branch, which could not be predicted
                moved[count] = slot
                count += pulls[slot] != 0
            if count == 0:
                continue
            for k in range(ROW):
                own[k] = 0
            word = at(table, rows[0]) if DIAGONAL else means
            # It follows from the record, so a resumed run rounds as an unbroken one would.
            dither = simd.dither_from(
                np.int32((salt + heads[1]) * 40503 + dealt[0] * 69069 + heads[0])
            )
            if CAN_MOVE_AT_ONCE and not repeats(heads, dealt):
                move(
                    table,
                    rows,
                    moved,
                    count,
                    word,
                    forces,
                    pairs,
                    weights,
                    own,
                    rates,
                    bounds,
                    dither,
                )
                count = 0
            for i in range(count):
                slot = moved[i]
                row, out = at(table, rows[slot]), at(ascent, slot * ROW)
                differentiate(row, word, at(forces, slot), at(pairs, slot), out, own)
            finish_word(at(table, rows[0]), own)
            update(at(table, rows[0]), own, weights, rates, bounds, dither)
            for i in range(count):
                slot = moved[i]
                row, out = at(table, rows[slot]), at(ascent, slot * ROW)
                update(row, out, at(weights, slot), rates, bounds, dither)
        return summed_loss

    return loop
