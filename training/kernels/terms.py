"""The energies and their slopes in closed form, as arithmetic that both fused kernels compile.

A term describes `dims` dimensions over which two Gaussians each keep one variance: all of them if
spherical, one at a time if diagonal. `square` is the squared distance between the means there.
It returns (rest, ratio, by_square, by_word, by_context). The energy is rest + dims/2 * log(ratio),
so that a kernel can multiply ratios and take one logarithm. The last three are its derivatives by
`square` and by each variance.
"""

from collections.abc import Callable
from math import sqrt
from types import FunctionType
from typing import Any, NamedTuple

Value = Any  # a vector in Numba, a block in Triton


def overlap_term(square: Value, word: Value, context: Value, dims: Value) -> Value:
    inverse = 1.0 / (word + context)
    by_variance = 0.5 * inverse * (square * inverse - dims)
    one_over_two_pi = 0.15915494309189535
    rest = -0.5 * square * inverse
    return rest, inverse * one_over_two_pi, -0.5 * inverse, by_variance, by_variance


def kl_term(square: Value, word: Value, context: Value, dims: Value) -> Value:
    inverse = 1.0 / word
    stretch = (square + dims * context) * inverse
    by_word = 0.5 * inverse * (stretch - dims)
    by_context = 0.5 * dims * (1.0 / context - inverse)
    return 0.5 * (dims - stretch), context * inverse, -0.5 * inverse, by_word, by_context


def w2_term(square: Value, word: Value, context: Value, dims: Value) -> Value:
    shared = sqrt(word * context)
    one = word * 0.0 + 1.0
    rest = -square - dims * (word + context - 2.0 * shared)
    return rest, one, -one, dims * (shared / word - 1.0), dims * (shared / context - 1.0)


class Fused(NamedTuple):
    term: Callable[..., Value]
    is_l2: bool = False  # combine overlaps as 2⟨w, c⟩ - ⟨c, c⟩; ⟨w, w⟩ cancels in the loss


FUSED = {
    "el": Fused(overlap_term),
    "kl": Fused(kl_term),
    "l2": Fused(overlap_term, is_l2=True),
    "w2": Fused(w2_term),
}


def with_names(term: Callable[..., Value], **names: Any) -> FunctionType:
    """A copy of a term that sees one compiler's own functions, such as its sqrt."""
    return FunctionType(term.__code__, {"__name__": __name__, **names})
