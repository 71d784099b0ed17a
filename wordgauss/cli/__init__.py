"""The wordgauss command: how it starts, stops and fails."""

import os
import signal
import sys
import warnings
from collections.abc import Sequence
from types import FrameType
from typing import NoReturn

from wordgauss.errors import WordgaussError
from wordgauss.system.numpy_sorting import fast_sorting

_RETRY_SECONDS = 0.05
_ALARMS = [signal.SIGALRM] if hasattr(signal, "SIGALRM") else []  # Windows has none


def _set_alarm(seconds: float) -> None:
    if _ALARMS:
        signal.setitimer(signal.ITIMER_REAL, seconds)


def _fail(message: object, status: int = 1) -> NoReturn:
    print("wordgauss:", *str(message).split(), file=sys.stderr)
    sys.exit(status)


def _is_importing(frame: FrameType | None) -> bool:
    while frame and frame.f_code is not main.__code__:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return True
        frame = frame.f_back
    return False


def _run(arguments: Sequence[str] | None) -> None:
    if "numpy" not in sys.modules:
        os.environ.update(fast_sorting())
    from cyclopts import CycloptsError

    from wordgauss.cli.app import build_app, with_standard_input
    from wordgauss.system.progress import as_the_program

    try:
        command, bound, _ = build_app().parse_args(
            with_standard_input(sys.argv[1:] if arguments is None else arguments),
            print_error=False,
            exit_on_error=False,
        )
    except CycloptsError as error:
        _fail(error, 2)
    with as_the_program(), warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print("warning:", message, file=sys.stderr)
        command(*bound.args, **bound.kwargs)
    sys.stdout.flush()


def main(arguments: Sequence[str] | None = None) -> None:
    interrupted = False

    def interrupt(number: int, frame: FrameType | None) -> None:
        """Keep asking: a library may abort if interrupted as it loads, or swallow the request."""
        nonlocal interrupted
        interrupted, is_stopping = True, number in _ALARMS and sys.exception() is not None
        _set_alarm(_RETRY_SECONDS)
        if not is_stopping and not _is_importing(frame):
            raise KeyboardInterrupt

    # SIGTERM too, so that Spark and Ray stop in order.
    stops = signal.SIGINT, signal.SIGTERM, *_ALARMS
    before = {number: signal.signal(number, interrupt) for number in stops}
    try:
        try:
            _run(arguments)
        finally:
            if interrupted:  # whatever a library has made of it
                _set_alarm(0)
                raise KeyboardInterrupt
    except KeyboardInterrupt:
        _fail("interrupted; the same command resumes", 130)
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except WordgaussError as error:
        _fail(error)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
