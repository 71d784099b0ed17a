"""Send code and files to executors, from a classic session or over Spark Connect."""

import atexit
import shutil
import tempfile
import zipfile
from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from wordgauss import version

CODE = "wordgauss-executor.zip"
_PACKAGES = {  # in a checkout, they lie side by side
    "wordgauss": Path(version.__file__).parent,
    "wordgauss/pipeline": Path(__file__).parents[2],
}
_sent: WeakKeyDictionary[Any, set[Path]] = WeakKeyDictionary()


def is_local(master: str) -> bool:
    return master == "local" or master.startswith("local[")


def is_connect(session: Any) -> bool:
    return type(session).__module__.startswith("pyspark.sql.connect")


@cache
def served_folder() -> Path:
    """Spark serves files from here for as long as it runs."""
    folder = tempfile.mkdtemp(prefix="wordgauss-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


@cache
def code_archive() -> Path:
    with zipfile.ZipFile(archive := served_folder() / CODE, "w") as bundle:
        for package, base in _PACKAGES.items():
            for source in base.rglob("*.py"):
                inside = source.relative_to(base)
                if inside.parts[0] not in ("pipeline", "training"):
                    bundle.write(source, Path(package, inside))
    return archive


def ship_code(context: Any) -> None:
    """To a SparkContext's executors, which then need only NumPy and pyarrow for the stages."""
    if not is_local(str(context.master)) and not any(f.endswith(CODE) for f in context.listFiles):
        context.addPyFile(str(code_archive()))


def ship(session: Any, *files: Path) -> None:
    """The code, and files that tasks find with `SparkFiles.get`. Each goes once."""
    sent = _sent.setdefault(session, set())
    if not is_connect(session):
        ship_code(session.sparkContext)
    elif code_archive() not in sent:
        session.addArtifacts(str(code_archive()), pyfile=True)
        sent.add(code_archive())
    for file in set(files) - sent:
        if is_connect(session):
            session.addArtifacts(str(file), file=True)
        else:
            session.sparkContext.addFile(str(file))
        sent.add(file)
