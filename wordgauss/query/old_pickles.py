"""Open a model that was pickled before 0.2.0, as inside a scikit-learn pipeline.

Such a pickle holds all of the model's helpers and caches, under the paths that their classes had.
Here a placeholder answers to each path that is gone. The model is then built again from its
table, and the helpers are thrown away.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any, Self

from wordgauss.storage.locations import Location

_OLD_CLASSES = (
    "wordgauss.formats.storage.Location",
    "wordgauss.query.cues.Cues",
    "wordgauss.query.distributions.Distributions",
    "wordgauss.query.inference.Inference",
    "wordgauss.query.kinds.Kinds",
    "wordgauss.query.labels.Labeller",
    "wordgauss.query.language.LanguageModel",
    "wordgauss.query.lookup.Vocabulary",
    "wordgauss.query.senses.SenseChooser",
    "wordgauss.spelling.affixes.Affixes",
    "wordgauss.spelling.affixes.Readings",
    "wordgauss.spelling.ngrams.Likeness",
    "wordgauss.text.phrases.Phrases",
    "wordgauss.text.tokenizers.Rules",
)


class Placeholder:
    # Two helpers held bound methods, which pickle looks up by these names.
    are_senses = None
    _centred = None

    arguments: tuple[Any, ...]  # that the old class would have been made from

    def __new__(cls, *arguments: Any) -> Self:
        placeholder = super().__new__(cls)
        placeholder.arguments = arguments
        return placeholder


def map_old_classes() -> None:
    for path in _OLD_CLASSES:
        module_name, _, class_name = path.rpartition(".")
        try:
            module = import_module(module_name)
        except ModuleNotFoundError:
            module = sys.modules.setdefault(module_name, ModuleType(module_name))
        vars(module).setdefault(class_name, Placeholder)


class OpensOldPickles:
    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        # Only an old pickle makes a model without a table, just before it names the helpers.
        if not arguments and not keywords:
            map_old_classes()
        return super().__new__(cls)


def current_state(state: dict[str, Any]) -> dict[str, Any]:
    """A pickled model's state, old or not, in the form that `Model.__reduce__` gives."""
    if "table" in state:
        return state
    old_folder = state["folder"]
    folder = str(Location(old_folder.path, old_folder.root)) if old_folder else None
    # The oldest pickles left a model's other files in its folder. None reads them from there.
    holds_files = "_damage_when_pickled" in state or folder is None
    return {
        "table": state["_table"],
        "record": state["record"],
        "folder": folder,
        "files": state["_files"] if holds_files else None,
        "damage": state.get("_damage_when_pickled"),
    }
