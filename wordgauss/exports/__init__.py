"""Write a model in other tools' formats."""

from collections.abc import Callable
from functools import partial
from typing import IO, Literal, get_args

import pyarrow as pa
import pyarrow.parquet as pq

from wordgauss.errors import WordgaussError
from wordgauss.exports import projector, word2vec
from wordgauss.exports.rows import tell_of_spaces
from wordgauss.exports.target import Recogniser, refuse_to_replace, writing
from wordgauss.formats.storage import Location, PathLike
from wordgauss.query.model import Model

Format = Literal["parquet", "word2vec", "word2vec-binary", "projector"]


def _write_parquet(model: Model, out: Location) -> None:
    with writing(out) as file:
        pq.write_table(model.to_arrow(), file, row_group_size=2**16, use_dictionary=False)


def _is_our_parquet(file: IO[bytes]) -> bool:
    """A corpus may be Parquet too."""
    source = file if file.seekable() else pa.BufferReader(file.read())
    return {"word", "means"} <= set(pq.read_schema(source).names)


_FILES: dict[str, tuple[Callable[[Model, Location], None], Recogniser]] = {
    "parquet": (_write_parquet, _is_our_parquet),
    **{
        name: (partial(word2vec.write, binary=binary), partial(word2vec.recognises, binary=binary))
        for name, binary in (("word2vec", False), ("word2vec-binary", True))
    },
}


def export(model: Model, format: Format, out: PathLike, *, overwrite: bool = False) -> None:
    """Write one file, or a folder for the projector. Only Parquet keeps covariances and weights.

    A file that holds something other than an export in this format gives way only to `overwrite`.
    """
    target, formats = Location.of(out), get_args(Format)
    if format not in formats:
        raise WordgaussError(f"the format must be one of {', '.join(formats)}, not {format!r}")
    if format in _FILES:
        write, is_in_format = _FILES[format]
        refuse_to_replace(target, f"a {format} export", is_in_format, overwrite)
        write(model, target)
    else:
        projector.write(model, target, overwrite)
    tell_of_spaces(model, "were kept" if format == "parquet" else "became underscores")
