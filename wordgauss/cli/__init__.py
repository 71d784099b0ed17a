"""The wordgauss command: how it starts, stops and fails."""

import gc
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from types import FrameType
from typing import NoReturn

from wordgauss.errors import WordgaussError
from wordgauss.system.numpy_sorting import fast_sorting
from wordgauss.system.openmp import sleeping_threads

# Exit statuses. A shell reports 128 plus the number of the signal that ended a program.
_FAILED = 1
_MISUSED = 2
_INTERRUPTED = 130
_PIPE_CLOSED = 141

# Between two searches for garbage. At Python's 700, they take an eighth of the imports' time.
_YOUNG_OBJECTS = 50_000
_RETRY_SECONDS = 0.05  # between tries at stopping: too short for a person to notice
_ALARMS = [signal.SIGALRM] if hasattr(signal, "SIGALRM") else []  # Windows has none


def _set_alarm(seconds: float) -> None:
    """Ask for SIGALRM after so long. Zero cancels the request."""
    if _ALARMS:
        signal.setitimer(signal.ITIMER_REAL, seconds)


def _fail(message: object, status: int = _FAILED) -> NoReturn:
    one_line = " ".join(str(message).split())
    print(f"wordgauss: {one_line}", file=sys.stderr)
    sys.exit(status)


def _print_warning(message: Warning | str, *_: object, **__: object) -> None:
    print("warning:", message, file=sys.stderr)


def _is_importing(frame: FrameType | None) -> bool:
    """Whether an import is under way in this frame, or in one between it and `main`."""
    while frame and frame.f_code is not main.__code__:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return True
        frame = frame.f_back
    return False


class _Interruption:
    """Turns a signal into KeyboardInterrupt.

    A library may abort if it is interrupted as it loads, or may swallow the exception. So none is
    raised during an import, and an alarm repeats the request until the program is stopping.
    """

    def __init__(self) -> None:
        self.was_asked = False

    def __call__(self, number: int, frame: FrameType | None) -> None:
        self.was_asked = True
        # The exception may land in a __del__, or leave an object half made, whose __del__ then
        # fails as late as the exit. Python would print a traceback for each.
        sys.unraisablehook = lambda unraisable: None
        is_stopping = number in _ALARMS and sys.exception() is not None
        _set_alarm(_RETRY_SECONDS)
        if not is_stopping and not _is_importing(frame):
            raise KeyboardInterrupt


def _run(arguments: Sequence[str]) -> None:
    if "numpy" not in sys.modules:  # NumPy reads these variables as it loads
        os.environ.update(fast_sorting())
        gc.set_threshold(_YOUNG_OBJECTS)
    if "torch" not in sys.modules:
        os.environ.update(sleeping_threads())
    from cyclopts import CycloptsError

    from wordgauss.cli.app import build_app, with_standard_input
    from wordgauss.system.progress import as_the_program

    try:
        command, bound, _ = build_app().parse_args(
            with_standard_input(arguments), print_error=False, exit_on_error=False
        )
    except CycloptsError as error:
        _fail(error, _MISUSED)
    with as_the_program(), warnings.catch_warnings():
        warnings.showwarning = _print_warning
        command(*bound.args, **bound.kwargs)
    sys.stdout.flush()


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command, by default this process's own. A failure is one line and an exit status."""
    interruption = _Interruption()
    signals = [signal.SIGINT, signal.SIGTERM, *_ALARMS]  # SIGTERM, so Spark and Ray stop in order
    handlers_before = {number: signal.signal(number, interruption) for number in signals}
    try:
        try:
            _run(sys.argv[1:] if arguments is None else arguments)
        finally:
            if interruption.was_asked:  # whatever a library has made of it
                _set_alarm(0)
                raise KeyboardInterrupt
    except KeyboardInterrupt:
        _fail("interrupted; the same command resumes", _INTERRUPTED)
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(_PIPE_CLOSED)
    except WordgaussError as error:
        _fail(error)
    except OSError as error:
        if error.filename:
            _fail(f"{error.filename}: {error.strerror}")
        _fail(error.strerror or error)
    finally:
        for number, handler in handlers_before.items():
            signal.signal(number, handler)
