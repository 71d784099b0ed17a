"""Make Gloo use the network that Ray uses.

Left alone, Gloo listens on the address of the host's name. Debian and Ubuntu map that name to
127.0.1.1, which no other node can reach.
"""

import os
from typing import Any

import psutil
import ray
from ray.train.torch import TorchConfig


def _choose_interface() -> None:
    own = ray.util.get_node_ip_address()
    for interface, addresses in psutil.net_if_addrs().items():
        if any(address.address == own for address in addresses):
            os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)


class _Backend(TorchConfig().backend_cls):  # type: ignore[misc]
    def on_start(self, worker_group: Any, backend_config: TorchConfig) -> None:
        worker_group.execute(_choose_interface)
        super().on_start(worker_group, backend_config)


class NodeNetworkConfig(TorchConfig):
    @property
    def backend_cls(self) -> type:
        return _Backend
