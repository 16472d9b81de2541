import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_a_short_seeded_run_finds_nothing():
    command = [sys.executable, "-m", "tests.fuzz", "--rounds", "4"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.endswith(" inputs, 0 faults\n")
