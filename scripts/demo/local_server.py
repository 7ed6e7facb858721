"""Runs scripts/local-model/serve for as long as the demo needs it."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from stage import ROOT, CannotStart, say

SERVE = ROOT / "scripts/local-model/serve"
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


def comes_up(server: subprocess.Popen[bytes], port: int) -> bool:
    deadline = time.monotonic() + LOAD_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        if is_ready(port):
            return True
        time.sleep(0.2)  # llama.cpp offers no signal that it has loaded.
    return False


@contextmanager
def serving(gguf: Path | None, log: Path) -> Iterator[str]:
    """Yields the address of llama.cpp, serving `gguf` or else the default model."""
    command = [str(SERVE), *(["--gguf", str(gguf)] if gguf else [])]
    if subprocess.call([*command, "--prepare"]) != 0:
        raise CannotStart("no local model could be set up. ./demo --scripted needs none.")
    port = free_port()
    say(f"Loading the model on 127.0.0.1:{port}.")
    # A look-up gains nothing from chance. A model of the user's own keeps its settings.
    sampling = [] if gguf else ["--", "--temp", "0"]
    with log.open("wb") as output:
        server = subprocess.Popen([*command, str(port), *sampling], stdout=output, stderr=output)
    try:
        if not comes_up(server, port):
            end = "\n".join(log.read_text(errors="replace").splitlines()[-20:])
            raise CannotStart(f"the model server did not start. Its log ends with:\n{end}")
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        # It holds nothing worth saving, and on SIGTERM it would first finish the prompt in hand.
        server.kill()
        server.wait()
