"""What makes rerunning safe: an output is reused only if the same recipe made it."""

from collections.abc import Collection, Mapping
from typing import Any

from wordgauss.errors import WordgaussError
from wordgauss.formats.storage import Location


def refuse_foreign_folder(folder: Location, ours: Collection[str], proof: Collection[str]) -> None:
    """Never replace files that wordgauss did not write, whatever the flags.

    `ours` are the names that the job writes, and `proof` those that show it has been here.
    """
    if folder.exists() and not folder.is_folder():
        raise WordgaussError(f"{folder} is a file; --out takes a folder")
    clashes = sorted({entry.base_name for entry in folder.entries()} & set(ours))
    if clashes and not any(_is_ours(folder / name) for name in proof):
        raise WordgaussError(
            f"{folder / clashes[0]} was not written by wordgauss; choose another --out"
        )


def _is_ours(record: Location) -> bool:
    return record.is_written() and "format_version" in record.read_json()


def changed_settings(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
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
