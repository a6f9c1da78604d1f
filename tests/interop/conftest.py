"""Gives each test a server of its own, with several shards and otherwise default settings."""

import os
import shlex
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from support import HOST, eventually, running

RINGER = shlex.quote(str(Path(__file__).parents[2] / "target/debug/ringer"))

# Set SERVER to try the tests on another build, or on Redis.
SERVER = shlex.split(os.environ.get("SERVER", f"{RINGER} --shards 4"))


@pytest.fixture
def port(tmp_path: Path) -> Iterator[int]:
    with socket.create_server((HOST, 0)) as placeholder:
        free: int = placeholder.getsockname()[1]

    def is_listening(server: subprocess.Popen[bytes]) -> bool:
        assert server.poll() is None, "the server has ended"
        with socket.socket() as probe:
            return probe.connect_ex((HOST, free)) == 0

    with running([*SERVER, "--bind", HOST, "--port", str(free), "--dir", str(tmp_path)]) as server:
        eventually(lambda: is_listening(server))
        yield free
        assert server.poll() is None, "the server has ended"
