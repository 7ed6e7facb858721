"""The two things about ports that a portable shell script cannot do.

usage: port.py free             print a free loopback port
       port.py wait PORT PID    succeed once the server PID is ready there; fail if it ends first
"""

import os
import socket
import sys
import time
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException

LOAD_SECONDS = 600


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def is_ready(port: int) -> bool:
    try:
        with closing(HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
            connection.request("GET", "/health")
            return connection.getresponse().status == HTTPStatus.OK
    except (OSError, HTTPException):
        return False


def is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def wait(port: int, pid: int) -> bool:
    deadline = time.monotonic() + LOAD_SECONDS
    while is_alive(pid) and time.monotonic() < deadline:
        if is_ready(port):
            return True
        time.sleep(0.2)  # llama.cpp offers no signal that it has loaded
    return False


if __name__ == "__main__":
    if sys.argv[1:] == ["free"]:
        print(free_port())
    elif len(sys.argv) == 4 and sys.argv[1] == "wait":
        try:
            sys.exit(not wait(int(sys.argv[2]), int(sys.argv[3])))
        except KeyboardInterrupt:
            sys.exit(130)
    else:
        sys.exit(__doc__)
