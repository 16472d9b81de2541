"""Each peer runs in a virtual environment of its own, under `.peers/`. `peers/NAME.txt` pins it."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.datasets import ROOT

SCRIPTS = Path(__file__).with_name("peers")


def programs(peer: str) -> Path:
    """The `bin` folder of a peer's environment, which is made the first time."""
    if peer == "bayeskeep":
        return Path(sys.executable).parent
    folder = ROOT / ".peers" / peer
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run(
            [folder / "bin" / "pip", "install", "--quiet", "--no-deps", "-r", SCRIPTS / f"{peer}.txt"],
            check=True,
        )
        (folder / "ready").touch()
    return folder / "bin"


def in_process(library: str, *files: Path, environment: str | None = None) -> dict:
    command = [programs(environment or library) / "python", SCRIPTS / "timed.py", library, *files]
    done = subprocess.run(
        command, env=os.environ | {"OMP_NUM_THREADS": "1"}, check=True, stdout=subprocess.PIPE
    )
    return json.loads(done.stdout)
