"""What k8s/run tells its user."""

import sys


class Failure(Exception):
    """Ends the run with this message and no traceback."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def one_line(text: str) -> str:
    return " ".join(text.split())
