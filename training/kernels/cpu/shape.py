"""The sizes for which one loop is compiled. Each part of it takes them as constants.

A record fills slots: the word in slot 0, then its contexts, then its negatives. Each component of
a slot, the target, meets every source: the word's components and, for an energy with an `own`
part, the slot's. Numbers about these pairs are stored [source][target][slot], so that one vector
covers several slots.
"""

from typing import NamedTuple

from wordgauss.energies.definition import Fused
from wordgauss.formats.dataset import CONTEXTS
from wordgauss.training.kernels.layout import LANES, Layout, round_up
from wordgauss.training.kernels.packing import PackedLayout
from wordgauss.training.kernels.terms import fused_form

HEADS = 1 + CONTEXTS
# A pair has five numbers, each kind in an array of its own: three slopes, its energy, and the
# squared distance between its means.
BY_SQUARE, BY_SOURCE, BY_TARGET, ENERGY, SQUARE = range(5)


class Shape(NamedTuple):
    stored: Layout  # of the table's rows
    energy: str
    negatives: int

    @property
    def plain(self) -> Layout:
        """Of a direction of ascent, which is always of 32 bits."""
        return Layout(**vars(self.stored))

    @property
    def is_packed(self) -> bool:
        return isinstance(self.stored, PackedLayout)

    @property
    def is_diagonal(self) -> bool:
        return self.stored.covariance == "diagonal"

    @property
    def fused(self) -> Fused:
        return fused_form(self.energy)

    @property
    def used(self) -> int:
        return HEADS + self.negatives

    @property
    def slots(self) -> int:
        return round_up(self.used, LANES)

    @property
    def sources(self) -> int:
        return self.stored.components * (2 if self.fused.own else 1)

    @property
    def pairs(self) -> int:
        return self.sources * self.stored.components * self.slots
