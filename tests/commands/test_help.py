import subprocess
import sys

import pytest

from physcorr.cli import COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_help_loads_no_numerical_library(command):
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "physcorr.cli", command, "--help"], capture_output=True, text=True
    )
    assert run.stdout.startswith(f"usage: physcorr {command}")
    assert "numpy" not in run.stderr
