"""The commands, put together."""

from collections.abc import Sequence

from cyclopts import App, Parameter

from wordgauss.cli import deriving, drawing, jobs, queries, reports, tagging
from wordgauss.cli.catalogue import catalogue
from wordgauss.cli.config import stored_options
from wordgauss.cli.doctor import doctor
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
    groups: list = [jobs, queries, reports, tagging, deriving, drawing]
    commands = [command for group in groups for command in group.COMMANDS]
    for position, command in enumerate([*commands, doctor]):
        app.command(command, sort_key=position)
    for name in ("run", "train", "compare"):
        app[name].help_epilogue = catalogue()
    return app


def with_standard_input(arguments: Sequence[str]) -> list[str]:
    """cyclopts would take a corpus named - for an option."""
    takes_corpus = list(arguments[:1]) in (["run"], ["prepare"])
    return [
        "/dev/stdin" if takes_corpus and argument == "-" and before != "--out" else argument
        for before, argument in zip(["", *arguments], arguments, strict=False)
    ]
