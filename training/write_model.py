"""Write a finished model. model.json comes last, and says that the rest is whole."""

import platform
from importlib.metadata import version
from typing import Any

from wordgauss.formats.model_files import (
    FORMAT_VERSION,
    MODEL_FILES,
    MODEL_RECORD,
    write_embeddings,
)
from wordgauss.training.plan import Plan
from wordgauss.version import __version__


def write_model(plan: Plan, files: dict[str, Any], facts: dict[str, Any]) -> None:
    for name in (MODEL_RECORD, *MODEL_FILES):
        (plan.out / name).delete()
    for name, content in files.items():
        if isinstance(content, bytes):
            with (plan.out / name).create(durable=True) as file:
                file.write(content)
        else:
            write_embeddings(plan.out / name, content)
    versions = {"wordgauss": __version__, "python": platform.python_version()}
    versions |= {name: version(name) for name in ("numpy", "pyarrow", "torch")}
    record = {"format_version": FORMAT_VERSION, **plan.recipe, "versions": versions, **facts}
    (plan.out / MODEL_RECORD).write_json(record, durable=True)
