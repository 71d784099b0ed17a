from typing import NamedTuple

from wordgauss.training.plan import Plan


class Needs(NamedTuple):
    alone: int
    shared: int

    def on_machine(self, workers: int) -> int:
        return max(self.alone, workers * self.shared)


def finishing_bytes(plan: Plan, threads: int) -> Needs:
    return Needs(1, 1)
