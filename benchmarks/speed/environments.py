"""Each peer runs in a virtual environment of its own, under `.peers/`."""

import json
import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from tests.datasets import ROOT

SCRIPTS = Path(__file__).with_name("peers")
_SCIKIT_LEARN = f"scikit-learn=={version('scikit-learn')}"
PACKAGES = {
    "scikit-learn": [
        _SCIKIT_LEARN,
        *(f"{name}=={version(name)}" for name in ("fastapi", "uvicorn", "uvloop", "httptools")),
    ],
    "mlserver": [_SCIKIT_LEARN, "mlserver==1.7.1", "mlserver-sklearn==1.7.1", "uvloop==0.21.0", "httptools"],
    "fasttext": ["fasttext==0.9.3", "numpy<2"],
    "cleanlab": [_SCIKIT_LEARN, "cleanlab"],
}


def programs(peer: str) -> Path:
    """The `bin` folder of a peer's environment, which is made the first time."""
    if peer == "bayeskeep":
        return Path(sys.executable).parent
    folder = ROOT / ".peers" / peer
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", *PACKAGES[peer]], check=True)
        (folder / "ready").touch()
    return folder / "bin"


def in_process(library: str, *files: Path, environment: str | None = None) -> dict:
    command = [programs(environment or library) / "python", SCRIPTS / "timed.py", library, *files]
    done = subprocess.run(
        command, env=os.environ | {"OMP_NUM_THREADS": "1"}, check=True, stdout=subprocess.PIPE
    )
    return json.loads(done.stdout)
