"""The quick part of trial.py, which itself installs every extra and so stays outside CI."""

import sys
from importlib import metadata

import pytest
from extras.jobs import NEEDS
from extras.trial import HERE, Extras, plan
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support import run

WITH_HIDDEN_MODULES = """
import runpy, sys
from importlib.machinery import PathFinder

hidden, script, *arguments = sys.argv[1:]

class Hiding(PathFinder):
    @classmethod
    def find_spec(cls, name, *where):
        return None if name in hidden.split() else PathFinder.find_spec(name, *where)

sys.meta_path[sys.meta_path.index(PathFinder)] = Hiding
runpy.run_path(script)["main"](arguments)
"""


def test_every_extra_has_a_job():
    extras = Extras.of_checkout()
    for name in extras.names:
        assert any("=" not in argument for argument in plan(extras, name, NEEDS))
    assert set().union(*NEEDS.values()) <= set(extras.names)


def test_an_extra_is_tried_at_its_highest_bounds_and_must_have_a_job():
    listed = {"a": ["x>=1.5,<3"], "b": ["wordgauss[a]", "x>=1.10", "y"], "idle": ["wordgauss[a]"]}
    extras = Extras({"dependencies": ["z>=2"], "optional-dependencies": listed})
    needs = {"ask": {"base"}, "one": {"a"}, "two": {"b"}}
    assert {k: str(v) for k, v in extras.lower_bounds("b").items()} == {"x": "1.10", "z": "2"}
    assert plan(extras, "base", needs) == ["one=a", "two=a,b", "ask"]
    assert plan(extras, "a", needs) == ["two=b", "one"]
    with pytest.raises(SystemExit, match="the extra idle has no job"):
        plan(extras, "idle", needs)


def installed_with(requirements):
    """The projects that pip would install for these requirements, by this environment's records."""
    found = set()
    waiting = list(requirements)
    while waiting:
        requirement = waiting.pop()
        name = canonicalize_name(requirement.name)
        if name not in found:
            found.add(name)
            for needed in map(Requirement, metadata.requires(name) or []):
                if not needed.marker or needed.marker.evaluate({"extra": ""}):
                    waiting.append(needed)
    return found


@pytest.mark.slow
def test_with_only_plot_every_other_job_names_its_extra(tmp_path):
    extras = Extras.of_checkout()
    present = installed_with(extras.requirements("plot")) | {"wordgauss"}
    hidden = [
        module
        for module, projects in metadata.packages_distributions().items()
        if present.isdisjoint(map(canonicalize_name, projects))
    ]
    assert {"numba", "torch", "pandas"} <= set(hidden)
    refusals = [argument for argument in plan(extras, "plot", NEEDS) if "=" in argument]
    program = (sys.executable, "-c", WITH_HIDDEN_MODULES, " ".join(hidden), HERE / "jobs.py")
    run(*program, *refusals, cwd=tmp_path)
