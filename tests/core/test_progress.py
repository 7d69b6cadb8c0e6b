import subprocess
import sys

SCRIPT = """
import logging, numpy
logging.basicConfig(level=logging.INFO, format="%(message)s")
from streamact.tracking.tracks.matching import carry_over
carry_over(*numpy.zeros((4, 1), int))
"""


def test_the_first_run_says_that_it_compiles_and_the_second_is_quiet(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    command = [sys.executable, "-c", SCRIPT]
    first, second = (subprocess.run(command, capture_output=True, text=True) for _ in range(2))
    assert first.stderr.startswith("compiling the engine") and second.stderr == ""
