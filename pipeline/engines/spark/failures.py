"""One line from a failed Spark job's trace."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from wordgauss.errors import WordgaussError

if TYPE_CHECKING:  # executors lack the progress bar's library
    from wordgauss.system.progress import Reporter


def _cause(trace: str, log: str) -> str:
    if ours := re.search(r"wordgauss\.errors\.\w+: (.*)", trace):
        return ours[1]
    causes = re.findall(r"^[\w.]*(?:Error|Exception): .*", trace, re.MULTILINE)
    cause = causes[0] if causes else " ".join(trace.splitlines()[:2])
    return f"a Spark job failed: {cause[:300]}" + f"; see {log}" * (log != os.devnull)


@contextmanager
def named_failures(reporter: "Reporter") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        reporter.log(error)
        raise WordgaussError(_cause(str(error), reporter.log_path)) from error
