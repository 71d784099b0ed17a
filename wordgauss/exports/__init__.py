"""Write a model in other tools' formats."""

import os
from typing import Literal, get_args

from wordgauss.errors import WordgaussError
from wordgauss.exports import parquet, projector, word2vec
from wordgauss.exports.rows import Exportable, tell_of_spaces
from wordgauss.storage.locations import Location, PathLike

Format = Literal["parquet", "word2vec", "word2vec-binary", "projector"]


def export(
    model: Exportable,
    format: Format,
    out: PathLike,
    *,
    senses: bool = False,
    overwrite: bool = False,
) -> None:
    """Write a model for another tool. A warning says what became of any spaces inside words.

    Args:
        model: A loaded model.
        format: "parquet" keeps every column. "word2vec", "word2vec-binary" and TensorBoard's
            "projector" keep only the means.
        out: The path or URI of the file, or of the projector's folder. A file whose name ends in
            .gz, .bz2, .xz or .zst is compressed.
        senses: Give each sense that `model.senses` lists a key, such as java#1. By default each
            word has one plain key, which holds `model[word]`. Parquet always holds every sense.
        overwrite: Replace a file that holds something other than an export in this format.

    Raises:
        WordgaussError: There is no such format; `out` is part of a model, holds something else or
            cannot be written; or underscores for spaces would make two words one.
    """
    if isinstance(model, str | os.PathLike):
        raise WordgaussError("export takes a model, not its path; pass wordgauss.load(path)")
    target = Location.of(out)
    if format == "parquet":
        parquet.write(model, target, overwrite)
    elif format == "projector":
        projector.write(model, target, overwrite, senses)
    elif format in ("word2vec", "word2vec-binary"):
        word2vec.write(model, target, overwrite, senses, binary=format == "word2vec-binary")
    else:
        formats = ", ".join(get_args(Format))
        raise WordgaussError(f"the format must be one of {formats}, not {format!r}")
    tell_of_spaces(model, "were kept" if format == "parquet" else "became underscores")
