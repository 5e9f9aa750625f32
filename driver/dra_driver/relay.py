"""`dra-driver relay`: joins standard input and output to an agent's control socket.

Through pods/exec, that reaches an agent in a pod with nothing but cluster credentials.
"""

import contextlib
import os
import socket
import sys
import threading
from pathlib import Path

from dra_api.errors import InputError

_CHUNK = 1 << 16


def relay(control_socket: Path) -> None:
    with socket.socket(socket.AF_UNIX) as agent:
        try:
            agent.connect(str(control_socket))
        except OSError as error:
            raise InputError(
                f"no agent answers at {control_socket}: {error}; start `dra-driver agent`"
            ) from error
        threading.Thread(target=_forward_input, args=(agent,), daemon=True).start()
        with contextlib.suppress(ConnectionError):
            while data := agent.recv(_CHUNK):
                sys.stdout.buffer.write(data)
                sys.stdout.buffer.flush()


def _forward_input(agent: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := os.read(sys.stdin.fileno(), _CHUNK):
            agent.sendall(data)
        agent.shutdown(socket.SHUT_WR)
