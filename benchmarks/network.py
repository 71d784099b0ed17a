"""Hosts that share only a private network and an object store. Needs root, iproute2 and MinIO.

Each host has its own network, name, working folder and temporary folder. As on Debian, its name
maps to 127.0.1.1. The network has no route out.
"""

import os
import secrets
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

import psutil

DELAY_SECONDS = 0.03
_SET_UP = """
mount -t tmpfs none "${1%/*}"
mkdir -p "$1/tmp" && cd "$1"
hostname "$0"
printf '127.0.0.1 localhost\\n127.0.1.1 %s\\n' "$0" >hosts
mount --bind hosts /etc/hosts
echo '{}' >ray_bootstrap_config.yaml
ip link set lo up
echo ready
exec sleep infinity
"""


def _end(process: subprocess.Popen) -> None:
    with suppress(psutil.NoSuchProcess):
        for member in [*psutil.Process(process.pid).children(recursive=True), process]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


class Host:
    def __init__(self, network: "Network", name: str, address: str) -> None:
        self.address, self.folder = address, network.folder / "hosts" / name
        self._network, self._name = network, name
        apart = "unshare", "--net", "--mount", "--uts", "sh", "-ec", _SET_UP, name, str(self.folder)
        self.holder = subprocess.Popen(apart, stdout=subprocess.PIPE)
        network.stack.callback(_end, self.holder)
        if not (self.holder.stdout and self.holder.stdout.readline()):
            raise RuntimeError(f"cannot make the host {name}")
        own = {"HOME": self.folder, "TMPDIR": self.folder / "tmp", "SPARK_LOCAL_IP": address}
        self.env = network.env | {name: str(value) for name, value in own.items()}

    def _inside(self, command: tuple[Any, ...]) -> list[str]:
        entry = "nsenter", f"--target={self.holder.pid}", "--net", "--mount", "--uts", "--wd"
        return [*entry, *map(str, command)]

    def run(self, *command: Any, timeout: float = 1800) -> str:
        done = subprocess.run(
            self._inside(command), env=self.env, capture_output=True, text=True, timeout=timeout
        )
        if done.returncode:
            raise RuntimeError(f"{command} failed on {self._name}: {done.stderr[-3000:]}")
        return done.stdout

    def start(self, *command: Any, ready: str = "") -> Path:
        """Returns the program's log, once that holds `ready`."""
        log = self._network.folder / f"{self._name}-{secrets.token_hex(4)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                self._inside(command), env=self.env, stdout=file, stderr=file
            )
        self._network.stack.callback(_end, process)
        deadline = time.monotonic() + 180
        while ready not in log.read_text():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command} did not start: {log.read_text()[-3000:]}")
            time.sleep(0.1)
        return log

    def start_ray(self, *options: Any) -> None:
        common = "--block", "--node-ip-address", self.address, "--object-store-memory", 2**27
        self.start("ray", "start", *common, *options, ready="Ray runtime started")

    def copy(self, source: object, target: object) -> None:
        """To or from the store."""
        program = "import sys, pyarrow.fs as fs; fs.copy_files(*sys.argv[1:])"
        self.run(sys.executable, "-c", program, source, target)


class Network:
    """The store has the bucket `words`."""

    def __enter__(self) -> Self:
        self.stack, self._hosts = ExitStack(), 1
        # Ray's sockets live below this folder, and a socket's path must be short.
        self.folder = Path(self.stack.enter_context(tempfile.TemporaryDirectory("", "", "/tmp")))
        (self.folder / "hosts").mkdir()
        key, secret = secrets.token_hex(8), secrets.token_hex(16)
        self.env = {k: v for k, v in os.environ.items() if k != "GLOO_SOCKET_IFNAME"} | {
            "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(16),
            "AWS_ENDPOINT_URL": "http://10.77.0.1:9000",
            "AWS_REGION": "us-east-1",
            **dict.fromkeys(("AWS_ACCESS_KEY_ID", "MINIO_ROOT_USER"), key),
            **dict.fromkeys(("AWS_SECRET_ACCESS_KEY", "MINIO_ROOT_PASSWORD"), secret),
            **dict.fromkeys(("MINIO_UPDATE", "MINIO_BROWSER"), "off"),
        }
        with self.stack:
            self._start_store()
            self.stack = self.stack.pop_all()
        return self

    def _start_store(self) -> None:
        self.store = store = Host(self, "store", "10.77.0.1")
        store.run("ip", "link", "add", "hub", "up", "type", "bridge")
        store.run("ip", "address", "add", f"{store.address}/24", "dev", "hub")
        store.run("mkdir", "-p", "data/words")
        link = sys.executable, Path(__file__).with_name("slow_link.py"), 9000, 9001, DELAY_SECONDS
        self._requests = store.start(*link)
        store.start("minio", "server", "data", "--address", "127.0.0.1:9001", ready="API:")

    def __exit__(self, *error: object) -> None:
        self.stack.close()

    @property
    def requests(self) -> int:
        return self._requests.read_text().count("\n")

    def host(self, name: str) -> Host:
        self._hosts += 1
        host = Host(self, name, f"10.77.0.{self._hosts}")
        peer = "peer", "name", "eth0", "netns", host.holder.pid
        self.store.run(
            "ip", "link", "add", "name", f"to-{name}", "master", "hub", "up", "type", "veth", *peer
        )
        host.run("ip", "address", "add", f"{host.address}/24", "dev", "eth0")
        host.run("ip", "link", "set", "eth0", "up")
        return host

    def ray_head(self, workers: list[Host]) -> Host:
        """A head that trains nothing, with a node of one CPU on each of `workers`."""
        head = self.host("head")
        head.start_ray("--head", "--num-cpus", 0, "--include-dashboard", "false")
        for host in workers:
            host.start_ray("--address", f"{head.address}:6379", "--num-cpus", 1)
        return head
