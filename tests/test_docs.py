"""The demo and the docs' examples run, and the reference is complete."""

import re
import shlex
from dataclasses import fields

from support import ROOT, WORDGAUSS, run

from wordgauss import PrepareSettings, Runtime, TrainSettings
from wordgauss.cli.app import build_app
from wordgauss.settings import Grid, flag

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```(sh|console|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(code):
    lines = code.replace("\\\n", " ").splitlines()
    return [
        shlex.split(line[line.index("wordgauss ") :], comments=True)[1:]
        for line in lines
        if "wordgauss " in line
    ]


def test_the_demo_and_then_the_guide_run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    neighbours = dict(
        line.split(maxsplit=1) for line in run(*WORDGAUSS, "demo", timeout=600).stdout.splitlines()
    )
    assert {"two", "four", "five", "six"} & set(neighbours["three"].split(", "))
    for language, code in examples(ROOT / "docs" / "guide.md"):
        if language == "python":
            exec(code, {})
        else:
            for command in commands(code):
                cli(*command)
    assert (tmp_path / "words.html").exists() and (tmp_path / "larger" / "model.json").exists()


def test_every_documented_command_parses():
    found = [
        command
        for page in PAGES
        for kind, code in examples(page)
        if kind != "python"
        for command in commands(code)
    ]
    assert len(found) > 15
    for command in found:
        build_app().parse_args(command, exit_on_error=False)


def test_the_reference_names_every_command_and_option():
    text = (ROOT / "docs" / "reference.md").read_text("utf-8")
    options = [
        flag(field.name)
        for kind in (PrepareSettings, TrainSettings, Runtime, Grid)
        for field in fields(kind)
    ]
    for name in [*options, *(command for command in build_app() if not command.startswith("-"))]:
        assert re.search(f"`{name}[` ]", text), name


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
