"""Outside tools read what bauml writes. `BAUML` names the binary; see .ci/checks/reports.sh."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def bauml():
    """Runs the binary in the project's root, and gives its output if the exit code is one of `codes`."""
    binary = Path(os.environ.get("BAUML", ROOT / "target/debug/bauml")).resolve()

    def run(*arguments, codes=(0,)):
        done = subprocess.run([binary, *arguments], cwd=ROOT, capture_output=True, encoding="utf-8", check=False)
        assert done.returncode in codes, done.stdout + done.stderr
        return done.stdout

    return run
