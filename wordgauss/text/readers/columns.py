"""Find the text in a table."""

from wordgauss.errors import WordgaussError


def as_text(value: object, where: object = None) -> str | None:
    """A cell holds text, or tokens."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list) and all(isinstance(token, str | None) for token in value):
        return " ".join(filter(None, value))
    fault = f"the text column holds {type(value).__name__}, not text"
    raise WordgaussError(f"{where}: {fault}" if where else fault)


def column_position(where: object, column: str, columns: list[str]) -> int:
    if columns.count(column) != 1:
        raise WordgaussError(
            f"{where} has {'more than one' if column in columns else 'no'} column {column!r}; "
            f"pass --text-column with one of: {', '.join(repr(name[:40]) for name in columns[:20])}"
        )
    return columns.index(column)
