"""The process's surroundings."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import pyarrow as pa


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return pa.cpu_count()


@contextmanager
def variables(values: Mapping[str, str]) -> Iterator[None]:
    """Set environment variables for child processes, and put the old ones back after."""
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
