"""What makes rerunning safe: an output is reused only if the same recipe made it."""

from collections.abc import Mapping
from typing import Any, TypedDict

from wordgauss.errors import WordgaussError
from wordgauss.formats.storage import Location

Options = dict[str, Any]  # by name, as the settings classes have them


class DatasetRecipe(TypedDict):
    format_version: int
    settings: Options
    inputs: dict[str, list[int | None]]  # what would show a change in each


class DatasetIdentity(TypedDict):
    id: str
    settings: Options
    counts: dict[str, int]


class ModelRecipe(TypedDict):
    settings: Options
    dataset: DatasetIdentity
    sources: dict[str, str]  # a digest of each thing that it was made from


def dataset_changes(before: Mapping[str, Any], now: DatasetRecipe) -> list[str]:
    old, new = before["inputs"], now["inputs"]
    return _changed_settings(before["settings"], now["settings"]) + [
        f"{name} {'is new' if name not in old else 'is gone' if name not in new else 'changed'}"
        for name in sorted(old.keys() | new.keys())
        if old.get(name) != new.get(name)
    ]


def model_changes(before: Mapping[str, Any], now: ModelRecipe) -> list[str]:
    sources = now["sources"].items()
    return [
        *_changed_settings(before["settings"], now["settings"]),
        *_changed_settings(before["dataset"]["settings"], now["dataset"]["settings"]),
        *(
            f"{name} has changed"
            for name, digest in sources
            if before["sources"].get(name) != digest
        ),
    ]


def _changed_settings(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """Describe each difference. A setting that an older version did not record is no change."""
    return [
        f"--{name.replace('_', '-')} was {before[name]}, now {value}"
        for name, value in now.items()
        if name in before and before[name] != value
    ]


def refuse_changes(folder: Location, changes: list[str]) -> None:
    if changes:
        raise WordgaussError(
            f"{folder} was made differently ({'; '.join(changes[:3])}); "
            "choose another --out, or pass --overwrite to replace it"
        )


def check_version(what: Location, found: int, newest: int) -> None:
    if found > newest:
        raise WordgaussError(
            f"{what} has format version {found} and this wordgauss reads up to {newest}; upgrade"
        )
