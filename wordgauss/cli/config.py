"""Options from --preset and --config. Flags win over the file, and the file over the preset."""

import re
import tomllib
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from cyclopts import App, ArgumentCollection
from cyclopts.argument import update_argument_collection

from wordgauss.errors import WordgaussError
from wordgauss.settings import PRESETS, PrepareSettings, Runtime, TrainSettings, flag

_KNOWN = [
    *(field.name for kind in (PrepareSettings, TrainSettings, Runtime) for field in fields(kind)),
    *("out", "master", "overwrite", "preset"),
]


def read_config(path: str) -> dict[str, Any]:
    try:
        options = tomllib.loads(Path(path).read_text("utf-8-sig"))
    except ValueError as error:
        raise WordgaussError(f"{path} is not TOML in UTF-8: {error}") from error
    named = {key.replace("-", "_"): value for key, value in options.items()}
    for name, value in named.items():
        if isinstance(value, dict | list):
            raise WordgaussError(f"{path}: {name} must be one value at the top level")
        if name not in _KNOWN:
            hint = "".join(f"; did you mean {near}?" for near in get_close_matches(name, _KNOWN, 1))
            raise WordgaussError(f"{path}: there is no option {name}{hint}")
    return named


def stored_options(app: App, commands: tuple[str, ...], arguments: ArgumentCollection) -> None:
    """Fill in the options that no flag gave. One file may serve both prepare and train."""
    given = {a.name: a.tokens[0].value for a in arguments if a.tokens}
    options = read_config(given["--config"]) if "--config" in given else {}
    preset = given.get("--preset", options.get("preset"))
    if preset is not None and preset not in PRESETS:
        raise WordgaussError(f"--preset must be one of {', '.join(PRESETS)}, not {preset!r}")
    merged = PRESETS.get(preset or "", {}) | options
    as_flags = {flag(name)[2:]: str(value) for name, value in merged.items()}
    source = given.get("--config", "the preset")
    # Not cyclopts.config.Dict, which drops an option that has a command's name, such as breadth.
    update_argument_collection(as_flags, source, arguments, root_keys=(), allow_unknown=True)
    for argument in arguments:  # cyclopts would round a fraction without a word
        if argument.hint in (int, int | None):
            for token in argument.tokens:
                if re.fullmatch(r"[+-]?\d*\.\d*[1-9]\d*", token.value):
                    raise WordgaussError(f"{argument.name} takes a whole number, not {token.value}")
