"""Follow the drivers' logs: show wordgauss's own lines, and keep the rest for a failure."""

from __future__ import annotations

import re
from collections import deque

from runner.console import say
from runner.kubectl import Kubectl, KubectlError, Object, name_of

TAIL_LINES = 20
# Java's and Ray's records, stack traces and start-up notices.
_CHATTER = re.compile(
    r"\t|[\s)]*$|\d\d+[/-]\d\d[/-]\d\d |\{\"ts\"|\[\d{4}-|Caused by: |[\w.]+(Exception|Error)\b"
    r"|WARNING: |Using Spark's |Setting (default|Spark) log|To adjust logging|\x1b|-{5}"
)
_REFUSED_POD = re.compile(r"KubernetesClientException: .*Message: (.*?)(?:\. Received status|$)")


class DriverLog:
    """The log of a step's latest attempt. A retry has a new pod."""

    def __init__(self, kubectl: Kubectl) -> None:
        self._kubectl = kubectl
        self._pod: Object | None = None
        self._read_until = ""
        self._tail: deque[str] = deque(maxlen=TAIL_LINES)
        self._complaint: str | None = None
        self.refusal: str | None = None  # why the API server refused Spark an executor

    def follow(self, drivers: list[Object]) -> bool:
        """Show what is new, and tell whether it reports progress."""
        started = [pod for pod in drivers if pod["status"]["phase"] != "Pending"]
        if not started:
            return False
        pod = max(started, key=lambda pod: pod["metadata"]["creationTimestamp"])
        if self._pod and self._pod["metadata"]["uid"] != pod["metadata"]["uid"]:
            self._read()
            say(f"trying again in the pod {name_of(pod)}")
            self._read_until, self._complaint = "", None
            self._tail.clear()
        self._pod = pod
        return any(re.search(r": +\d+%", line) for line in self._read())

    def cause(self) -> str | None:
        """wordgauss's one line if it wrote one, or else how the pod ended and its last lines."""
        if not self._pod:
            return None
        # Spark gives up after some refusals, and does not say that they were the reason.
        refusal = f"an executor was refused: {self.refusal}; " if self.refusal else ""
        if self._complaint:
            return refusal + self._complaint
        lines = "".join(f"\n  {line}" for line in self._tail)
        return f"{refusal}the pod {name_of(self._pod)} {ending_of(self._pod)}{lines}"

    def _read(self) -> list[str]:
        assert self._pod
        since = [f"--since-time={self._read_until}"] if self._read_until else []
        try:
            text = self._kubectl("logs", name_of(self._pod), "--timestamps", *since)
        except KubectlError:  # the pod is gone, or its node is out of reach
            return []
        stamped = [line.split(" ", 1) for line in text.split("\n") if re.match(r"\d{4}\S+ ", line)]
        # --since-time is rounded down to the second, so some lines come twice.
        new = [(stamp, line) for stamp, line in stamped if stamp > self._read_until]
        for self._read_until, line in new:
            self._take(line)
        return [line for _, line in new]

    def _take(self, line: str) -> None:
        if not re.match(r"\s+(at |\.\.\. \d+ more)", line):  # Java's frames would fill the tail
            self._tail.append(line)
        if line.startswith("wordgauss: "):
            self._complaint = line
        if refused := _REFUSED_POD.search(line):
            self.refusal = refused[1]
        if not _CHATTER.match(line):
            say(line)


def ending_of(pod: Object) -> str:
    status = pod["status"]
    if status.get("reason"):  # such as an eviction
        return f"ended: {status['reason']}: {status.get('message', '')}"
    for container in status.get("containerStatuses", []):
        for state in (container.get("state", {}), container.get("lastState", {})):
            if end := state.get("terminated"):
                return f"ended with status {end['exitCode']} ({end.get('reason', 'Error')})"
    return "last wrote:"
