"""A copy of k8s/ with the trial's settings, edited as a user would edit them."""

from __future__ import annotations

import json
import re
import shutil
from pathlib import Path

HERE = Path(__file__).resolve().parent
OVERLAY = "small"
# A mixture's senses make finishing last long enough to lose a pod in.
OPTIONS = """\
model = "word2gm"
epochs = 6
min-count = 10
checkpoint-seconds = 2
"""
SMALL_EXECUTORS = """\
spark.executor.instances 2
spark.executor.cores 1
spark.kubernetes.executor.request.cores 100m
spark.kubernetes.executor.limit.cores 1
spark.executor.memory 512m
spark.executor.memoryOverhead 1536m
spark.driver.memory 1g
# Where watches fail, Spark would see a lost executor only after this short job.
spark.kubernetes.executor.apiPollingInterval 2s
"""


def edited_copy(folder: Path, overlay: str, settings: dict[str, str]) -> list[str]:
    """Returns the command that runs a small version of the overlay."""
    copy = shutil.copytree(HERE.parent, folder / "k8s")
    file = copy / "settings" / "kustomization.yaml"

    def literal(line: re.Match[str]) -> str:
        return "- " + json.dumps(f"{line[1]}={settings[line[1]]}")

    file.write_text(re.sub(rf"- ({'|'.join(settings)})=.*", literal, file.read_text()))
    (copy / "settings" / "options.toml").write_text(OPTIONS)
    with (copy / "plain" / "spark.conf").open("a") as conf:  # the last value wins
        conf.write(SMALL_EXECUTORS)
    (copy / "overlays" / OVERLAY).mkdir()
    small = (HERE / "small.yaml").read_text().replace("OVERLAY", overlay)
    (copy / "overlays" / OVERLAY / "kustomization.yaml").write_text(small)
    return [str(copy / "run"), OVERLAY]
