"""Options by name, from a TOML file or a preset."""

import tomllib
from collections.abc import Iterable
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from wordgauss.errors import WordgaussError
from wordgauss.settings import PRESETS, PrepareSettings, Runtime, TrainSettings

_KNOWN = [
    *(field.name for kind in (PrepareSettings, TrainSettings, Runtime) for field in fields(kind)),
    *("out", "master", "overwrite", "preset"),
]


def unknown_option(names: Iterable[str]) -> str | None:
    for name in names:
        if name not in _KNOWN:
            hint = "".join(f"; did you mean {near}?" for near in get_close_matches(name, _KNOWN, 1))
            return f"there is no option {name}{hint}"
    return None


def _read_config(path: str) -> dict[str, Any]:
    try:
        options = tomllib.loads(Path(path).read_text("utf-8-sig"))
    except ValueError as error:
        raise WordgaussError(f"{path} is not TOML in UTF-8: {error}") from error
    named = {key.replace("-", "_"): value for key, value in options.items()}
    for name, value in named.items():
        if isinstance(value, dict | list):
            raise WordgaussError(f"{path}: {name} must be one value at the top level")
    if fault := unknown_option(named):
        raise WordgaussError(f"{path}: {fault}")
    return named


def stored(config: str | None, preset: str | None) -> dict[str, Any]:
    """The file's options, over the preset's."""
    options = _read_config(config) if config else {}
    preset = options.get("preset") if preset is None else preset
    if preset is not None and preset not in PRESETS:
        raise WordgaussError(f"--preset must be one of {', '.join(PRESETS)}, not {preset!r}")
    return PRESETS.get(preset or "", {}) | options
