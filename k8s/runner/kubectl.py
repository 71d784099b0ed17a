"""Call kubectl with the user's own options."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Sequence
from typing import Any

from runner.console import Failure, one_line

Object = dict[str, Any]
CALL_SECONDS = 120


class KubectlError(Failure):
    def is_due_to(self, reason: str) -> bool:
        return f"Error from server ({reason})" in str(self)


class Kubectl:
    def __init__(self, options: Sequence[str]) -> None:
        self._options = list(options)

    def __call__(self, *arguments: str, text: str = "") -> str:
        try:
            done = subprocess.run(
                ["kubectl", *self._options, *arguments],
                input=text,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=CALL_SECONDS,
            )
        except FileNotFoundError:
            raise Failure("kubectl is not on PATH") from None
        except subprocess.TimeoutExpired:
            raise KubectlError(f"kubectl {arguments[0]}: no answer in {CALL_SECONDS} s") from None
        if done.returncode:
            lines = [line for line in done.stderr.splitlines() if ".go:" not in line]
            raise KubectlError(f"kubectl {arguments[0]}: {one_line(' '.join(lines))}")
        return done.stdout

    def get(self, *arguments: str) -> list[Object]:
        """The objects that exist, of those named or selected."""
        found = json.loads(self("get", *arguments, "--ignore-not-found", "--output=json") or "{}")
        return found.get("items", [found]) if found else []

    def send(self, objects: Sequence[Object], *arguments: str) -> None:
        # Not as a List: kubectl validates that itself, unaware of a custom kind's defaults.
        self(*arguments, "--filename=-", text="\n".join(map(json.dumps, objects)))

    def delete(self, objects: Sequence[Object]) -> None:
        if objects:
            self("delete", *map(address, objects), "--ignore-not-found", "--wait=false")


def name_of(item: Object) -> str:
    return item["metadata"]["name"]


def label_of(item: Object, name: str) -> str | None:
    return item["metadata"].get("labels", {}).get(f"wordgauss/{name}")


def address(item: Object) -> str:
    """With its group, since two Spark operators have a kind called SparkApplication."""
    group = item["apiVersion"].rpartition("/")[0]
    return f"{item['kind'].lower()}{'.' + group if group else ''}/{name_of(item)}"


def condition(item: Object, kind: str, status: str = "True") -> Object | None:
    conditions = item.get("status", {}).get("conditions") or []
    return next((c for c in conditions if (c["type"], c["status"]) == (kind, status)), None)
