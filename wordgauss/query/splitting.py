"""Open a `SenseSplit` that was pickled before 0.2.0. Such a pickle names this module first."""

from typing import Any

from wordgauss.query.old_pickles import Placeholder, map_old_classes
from wordgauss.senses import splitting

_CONCENTRATION = 15.0  # that such a split was fitted with, and does not record

map_old_classes()
Group = splitting.SenseGroup
_Reader = Placeholder
_Classifier = Placeholder


class SenseSplit(splitting.SenseSplit):
    def __setstate__(self, state: dict[str, Any]) -> None:
        """Become today's class, from the parts that the old helpers held."""
        reader = state["_reader"]
        [table] = reader._table.arguments
        centroids, log_sizes = state["_classifier"].arguments
        classifier = {
            "centroids": centroids,
            "log_sizes": log_sizes,
            "concentration": _CONCENTRATION,
        }
        super().__setstate__(state | {"table": table, "row": reader._row, "classifier": classifier})
        object.__setattr__(self, "__class__", splitting.SenseSplit)
