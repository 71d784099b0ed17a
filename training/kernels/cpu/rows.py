"""Find a record's rows in the table, fetch them early, and read and write their means."""

from typing import Any, NamedTuple

import numpy as np

from wordgauss.formats.dataset import CONTEXTS
from wordgauss.training.kernels.cpu import simd
from wordgauss.training.kernels.cpu.shape import HEADS, Shape
from wordgauss.training.kernels.cpu.simd import Pointer, inlined
from wordgauss.training.kernels.layout import CACHE_LINE, Layout
from wordgauss.training.kernels.packing import PackedLayout

f32 = np.float32


def line_access(layout: Layout) -> tuple[Any, Any]:
    """`read(mean, k)` and `write(mean, k, line, dither)`, for the dimensions from k on."""
    if isinstance(layout, PackedLayout):
        WHOLE = layout.halves // CACHE_LINE * CACHE_LINE
        load_whole, store_whole = simd.half_access(CACHE_LINE)
        load_rest, store_rest = simd.half_access(layout.halves - WHOLE or CACHE_LINE)

        @inlined
        def read_halves(mean: Pointer, k: int) -> Any:
            return load_whole(mean, k >> 1) if k < WHOLE else load_rest(mean, k >> 1)

        @inlined
        def write_halves(mean: Pointer, k: int, line: Any, dither: Any) -> None:
            if k < WHOLE:
                store_whole(mean, k >> 1, line, dither)
            else:
                store_rest(mean, k >> 1, line, dither)

        return read_halves, write_halves
    WHOLE = layout.span // CACHE_LINE * CACHE_LINE  # a mean is padded only to half a line

    @inlined
    def read(mean: Pointer, k: int) -> Any:
        return simd.load_line(mean, k) if k < WHOLE else simd.load_half_line(mean, k)

    @inlined
    def write(mean: Pointer, k: int, line: Any, dither: Any) -> None:
        if k < WHOLE:
            simd.store_line(mean, k, line)
        else:
            simd.store_half_line(mean, k, line)

    return read, write


class Finding(NamedTuple):
    locate: Any
    repeats: Any
    fetch: Any
    begin_fetch: Any


def finding(shape: Shape) -> Finding:
    negatives, USED, TABLES, WIDTH = (
        shape.negatives,
        shape.used,
        shape.stored.tables,
        shape.stored.width,
    )
    ROW = shape.stored.components * WIDTH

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

    return Finding(locate, repeats, fetch, begin_fetch)
