"""Which part of the project may import what."""

import ast
import sys
import tomllib
from graphlib import TopologicalSorter

import pytest
from support import ROOT, run

HEAVY = {"torch", "numba", "triton", "ray", "pyspark", "wordgauss.pipeline", "wordgauss.training"}
FORBIDDEN = {
    "wordgauss": HEAVY,
    "pipeline": HEAVY - {"pyspark", "wordgauss.pipeline"},
    "training": {"pyspark", "wordgauss.pipeline", "ray", "cyclopts", "pydantic"},
}
EXCEPTIONS = {
    "wordgauss/cli/jobs.py": {"wordgauss.pipeline", "wordgauss.training"},
    "training/engines/ray/": {"ray"},
    "pipeline/engines/ray/": {"ray"},
    "wordgauss/integrations/spark/": {"pyspark", "wordgauss.pipeline"},
    "wordgauss/whole_job.py": {"wordgauss.pipeline", "wordgauss.training"},
    "wordgauss/fitting.py": {"wordgauss.pipeline"},
    "wordgauss/cli/catalogue.py": {"wordgauss.training"},
    "wordgauss/cli/doctor.py": HEAVY,
}


def imports_of(file):
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_import_rules(folder):
    for file in (ROOT / folder).rglob("*.py"):
        excepted = [EXCEPTIONS[at] for at in EXCEPTIONS if file.is_relative_to(ROOT / at)]
        banned = FORBIDDEN[folder].difference(*excepted)
        for name in imports_of(file):
            assert not any(f"{name}.".startswith(f"{ban}.") for ban in banned), (
                f"{file} imports {name}"
            )


@pytest.mark.parametrize(
    ("module", "unloaded"),
    [
        ("wordgauss.cli", ["numpy", "cyclopts"]),
        ("wordgauss.integrations.spark.tasks", ["rich", "filelock", "psutil", "torch"]),
        ("wordgauss.pipeline.engines.spark.connect", ["rich", "filelock", "psutil", "py4j"]),
        ("wordgauss.cli.app", ["torch", "ray", "pyspark", "scipy"]),
        ("wordgauss.training.job", ["ray", "pyspark", "cyclopts", "pydantic", "safetensors"]),
    ],
)
def test_what_an_import_loads(module, unloaded):
    loaded = run(sys.executable, "-c", f"import sys, {module}; print(*sys.modules)").stdout.split()
    assert not set(unloaded) & set(loaded)


def test_no_module_imports_itself_by_way_of_others():
    """Imports inside functions, and those for type checking, count too."""
    files = {
        ".".join(
            ["wordgauss", *file.relative_to(ROOT).with_suffix("").parts[folder == "wordgauss" :]]
        ).removesuffix(".__init__"): file
        for folder in FORBIDDEN
        for file in (ROOT / folder).rglob("*.py")
    }
    needs = {
        module: {name if name in files else name.rpartition(".")[0] for name in imports_of(file)}
        for module, file in files.items()
    }
    assert "wordgauss.training.loop" in needs["wordgauss.training.job"]
    TopologicalSorter(needs).prepare()  # raises, and names the cycle


def test_a_wheel_would_hold_every_package():
    found = {
        ".".join(["wordgauss", *file.parent.relative_to(ROOT).parts[folder == "wordgauss" :]])
        for folder in FORBIDDEN
        for file in (ROOT / folder).rglob("*.py")
    }
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert found == set(listed)


@pytest.mark.slow
def test_the_benchmarks_still_import():
    assert "collisions" in run(sys.executable, ROOT / "benchmarks" / "run.py", "--help").stdout
    assert "DATASET" in run(sys.executable, ROOT / "benchmarks" / "gpu.py", check=False).stderr
