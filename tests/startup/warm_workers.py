"""Fork Ray's workers from a process that has already imported Ray and torch.

One run of Ray Train starts seven processes, whose imports cost ten times what our small jobs do.
Ray still launches each one, which hands its arguments, variables and streams to this server, and
then lives as long as its fork. wordgauss itself is imported afresh. Only the files with many runs
ask for this; the tests of the whole job, of hosts and of the object store start workers as usual.
"""

import json
import os
import runpy
import signal
import socket
import sys
import threading
from contextlib import suppress
from importlib import import_module

LONGEST_REQUEST = 2**18


def hand_over(address):
    """Returns only if the server is not up yet."""
    with socket.socket(type=socket.SOCK_SEQPACKET, family=socket.AF_UNIX) as server:
        if server.connect_ex(address) == 0:
            request = json.dumps([sys.orig_argv[1:], dict(os.environ), os.getcwd()])
            socket.send_fds(server, [request.encode()], [0, 1, 2])
            server.recv(1)
            os._exit(0)


def become_worker(launched):
    from ray._raylet import Config

    def die_with_it():
        with suppress(OSError):
            launched.recv(1)
        os._exit(1)

    request, streams, *_ = socket.recv_fds(launched, LONGEST_REQUEST, 3)
    sys.argv, variables, folder = json.loads(request)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    os.environ.clear()
    os.environ.update(variables)
    os.chdir(folder)
    Config.initialize("")  # Ray has read its variables already
    threading.Thread(target=die_with_it, daemon=True).start()
    runpy.run_path(sys.argv[0], run_name="__main__")


def serve(address):
    """Returns in each fork, with its connection."""
    for module in ("ray.train.torch", "torch._dynamo"):
        import_module(module)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.socket(type=socket.SOCK_SEQPACKET, family=socket.AF_UNIX) as server:
        server.bind(address)
        server.listen(64)
        while True:
            launched, _ = server.accept()
            if os.fork() == 0:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                return launched
            launched.close()


if __name__ == "__main__":
    become_worker(serve(os.environ["WARM_WORKERS"]))
