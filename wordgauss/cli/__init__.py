"""The wordgauss command."""

import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from wordgauss.cli import jobs, queries, reports
from wordgauss.cli.config import stored_options
from wordgauss.cli.doctor import doctor
from wordgauss.errors import WordgaussError
from wordgauss.version import __version__


def build_app() -> App:
    app = App(
        name="wordgauss",
        help="Learn words as probability distributions, and query them.",
        version=__version__,
        default_parameter=Parameter(negative_iterable=(), negative_none=()),
        config=stored_options,
        result_action="return_value",
    )
    commands: list = [*jobs.COMMANDS, *queries.COMMANDS, *reports.COMMANDS, doctor]
    for position, command in enumerate(commands):
        app.command(command, sort_key=position)
    return app


def _fail(message: object, status: int = 1) -> NoReturn:
    print("wordgauss:", *str(message).split(), file=sys.stderr)
    sys.exit(status)


def main(arguments: Sequence[str] | None = None) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop Spark and Ray in order
    try:
        command, bound, _ = build_app().parse_args(
            arguments, print_error=False, exit_on_error=False
        )
        command(*bound.args, **bound.kwargs)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except CycloptsError as error:
        _fail(error, 2)
    except (WordgaussError, OSError) as error:
        _fail(error)
    except KeyboardInterrupt:
        _fail("interrupted; the same command resumes", 130)
