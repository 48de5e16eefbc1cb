"""The graph in another process."""

import os
import subprocess
import sys
from pathlib import Path

PROGRAM = Path(__file__).with_name("two_places.py")


def test_the_graph_runs_there_and_its_host_program_here(tmp_path):
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    ranks = [
        subprocess.Popen(
            [sys.executable, PROGRAM, str(rank), tmp_path / "meeting"],
            env=environment,
            stdout=subprocess.PIPE,
            text=True,
        )
        for rank in range(2)
    ]
    try:
        here, there = (rank.communicate(timeout=120)[0] for rank in ranks)
    finally:
        for rank in ranks:
            rank.kill()
    assert [rank.returncode for rank in ranks] == [0, 0]
    locally, remotely = here.split("---\n")
    assert remotely == locally
    assert "pushed" in locally
    assert "KeyError" in locally
    assert there == "1 graph\n"
