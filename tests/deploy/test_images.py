import re

import pytest
from support import ROOT, program, run


@pytest.mark.parametrize(
    "file", sorted((ROOT / "deploy").glob("*.Dockerfile")), ids=lambda file: file.name
)
def test_a_dockerfile_is_clean_pinned_and_not_root(file):
    text = file.read_text()
    assert re.search(r"^FROM \S+:\d+\.\d+\.\d+", text, re.M) and re.findall(
        r"^USER (.*)", text, re.M
    ) == ["1000"]
    assert all(
        "--constraint constraints.txt" in line
        for line in text.splitlines()
        if "pip install" in line
    )
    assert run(program("dockerfile-utils"), "lint", "--json", file).stdout.strip() in ("", "[]")


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_torch_comes_from_the_index_that_the_build_names(device):
    text = (ROOT / "deploy" / f"train-{device}.Dockerfile").read_text()
    # First, or installing wordgauss would already have taken PyPI's torch.
    first_install = next(line for line in text.splitlines() if "pip install" in line)
    assert first_install.endswith('--index-url "$TORCH_INDEX" torch')
    assert text.index("\nFROM ") < text.index("\nARG TORCH_INDEX=") < text.index(first_install)
