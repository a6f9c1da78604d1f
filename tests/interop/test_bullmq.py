"""Runs the Node.js tests against a server."""

import os
import subprocess

from support import HERE, HOST, PATIENCE


def test_queues_and_flows(port: int) -> None:
    environment = os.environ | {"HOST": HOST, "PORT": str(port)}
    subprocess.run(["node", "bullmq.js"], cwd=HERE, env=environment, timeout=PATIENCE, check=True)
