"""Write a model in other tools' formats."""

from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np
import pyarrow.parquet as pq

from wordgauss.errors import WordgaussError
from wordgauss.formats.model_files import MODEL_FILES, MODEL_RECORD
from wordgauss.formats.storage import Location, PathLike
from wordgauss.query.model import Model

Format = Literal["parquet", "word2vec", "word2vec-binary", "projector"]
_BLOCK_WORDS = 4096
_PROJECTOR_CONFIG = (
    'embeddings {\n  tensor_path: "vectors.tsv"\n  metadata_path: "metadata.tsv"\n}\n'
)


def _blocks(model: Model) -> Iterator[list[tuple[str, int, np.ndarray]]]:
    """Each component's key, count and mean. A mixture's keys are word#0, word#1 and so on."""
    means, counts = model.distributions.means, model.vocabulary.counts
    suffixes = [f"#{k}" for k in range(means.shape[1])] if means.shape[1] > 1 else [""]
    for start in range(0, len(model), _BLOCK_WORDS):
        yield [
            (model.index_to_key[row] + suffix, counts[row], means[row, component])
            for row in range(start, min(start + _BLOCK_WORDS, len(model)))
            for component, suffix in enumerate(suffixes)
        ]


def _numbers(mean: np.ndarray, separator: str) -> str:
    return separator.join([f"{value:.9g}" for value in mean.tolist()])  # 9 digits keep a float32


def _write(model: Model, out: Location, header: str, line: Callable[..., bytes]) -> None:
    with out.create() as file:
        file.write(header.encode())
        for block in _blocks(model):
            file.write(b"".join([line(*entry) for entry in block]))


def _word2vec(model: Model, out: Location, binary: bool) -> None:
    def line(key: str, _: int, mean: np.ndarray) -> bytes:
        values = mean.astype("<f4").tobytes() if binary else _numbers(mean, " ").encode()
        return key.encode() + b" " + values + b"\n"

    _write(model, out, f"{len(model) * model.distributions.components} {model.vector_size}\n", line)


def _as_cell(word: str) -> str:
    """An apostrophe keeps a spreadsheet from taking a word for a formula or an open quote."""
    return "'" + word if word.startswith(("=", "+", "-", "@", '"')) else word


def _projector(model: Model, out: Location) -> None:
    _write(
        model, out / "vectors.tsv", "", lambda _, n, mean: (_numbers(mean, "\t") + "\n").encode()
    )
    _write(
        model,
        out / "metadata.tsv",
        "word\tcount\n",
        lambda key, n, _: f"{_as_cell(key)}\t{n}\n".encode(),
    )
    with (out / "projector_config.pbtxt").create() as file:
        file.write(_PROJECTOR_CONFIG.encode())


def _parquet(model: Model, out: Location) -> None:
    with out.create() as file:
        pq.write_table(model.to_arrow(), file, row_group_size=2**16, use_dictionary=False)


_WRITERS: dict[str, Callable[[Model, Location], None]] = {
    "parquet": _parquet,
    "word2vec": lambda model, out: _word2vec(model, out, binary=False),
    "word2vec-binary": lambda model, out: _word2vec(model, out, binary=True),
    "projector": _projector,
}


def export(model: Model, format: Format, out: PathLike) -> None:
    """Write one file, or a folder for the projector. Only Parquet keeps covariances and weights."""
    target = Location.of(out)
    if format not in _WRITERS:
        raise WordgaussError(f"the format must be one of {', '.join(_WRITERS)}, not {format!r}")
    if target.name in (*MODEL_FILES, MODEL_RECORD) and target.exists():
        raise WordgaussError(f"{target} is part of a model; choose another --out")
    if target.exists() and target.is_folder() != (format == "projector"):
        kind = "folder" if format == "projector" else "file"
        raise WordgaussError(f"--format {format} writes a {kind}, and {target} is not one")
    _WRITERS[format](model, target)
