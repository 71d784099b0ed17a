"""Where each number of a distribution lives in the table.

The table is float32 [rows, components, width]. A component holds its parameters and their
optimiser state side by side, in whole cache lines, so one fetch brings all that a step needs.
"""

from dataclasses import dataclass

LANES = 8  # floats in a vector register
CACHE_LINE = 16  # floats


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


@dataclass(frozen=True)
class Layout:
    dim: int
    covariance: str
    components: int = 1
    tables: int = 1  # with 2, a word's row is followed by its row as a context

    @property
    def span(self) -> int:
        """The mean comes first, padded with zeros to this many floats."""
        return round_up(self.dim, LANES)

    @property
    def variance(self) -> int:
        return self.span

    @property
    def variance_count(self) -> int:
        return 1 if self.covariance == "spherical" else self.dim

    @property
    def shear(self) -> int:
        """A full covariance is its LDLᵀ factors: D the variances, and here L, unit triangular."""
        return self.variance + (1 if self.covariance == "spherical" else self.span)

    @property
    def logit(self) -> int:
        return self.shear + (self.dim * (self.dim - 1) // 2 if self.covariance == "full" else 0)

    # Adagrad's sums of squared gradients: one for each group of parameters.
    @property
    def mean_squares(self) -> int:
        return self.logit + 1

    @property
    def variance_squares(self) -> int:
        return self.logit + 2

    @property
    def logit_squares(self) -> int:
        return self.logit + 3

    @property
    def shear_squares(self) -> int:
        return self.logit + 4

    @property
    def fresh_squares(self) -> int:
        """What the mean's sum has gained since the last merge, times `dim`.

        The sum itself cannot tell: in float32 it stops growing after about 2²⁴ like updates.
        """
        return self.logit + 5

    @property
    def width(self) -> int:
        return round_up(self.fresh_squares + 1, CACHE_LINE)

    @property
    def is_wide(self) -> bool:
        """Whether a CPU spends longer fetching a row than computing with it.

        The bound lies between the benchmarks' 50 and 100 dimensions, and is otherwise a guess.
        """
        return self.dim > 64

    def shape(self, words: int) -> tuple[int, int, int]:
        return words * self.tables, self.components, self.width
