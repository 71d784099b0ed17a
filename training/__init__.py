"""The training half: a dataset to a model."""

from wordgauss.training.job import check, train

__all__ = ["check", "train"]
