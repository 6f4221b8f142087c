"""Wall time and memory of whole commands."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

HAMFIT = Path(sys.executable).with_name("hamfit")


def run_command(command):
    """Wall seconds, and the peak memory in MB of the command and its children together."""
    with tempfile.TemporaryDirectory() as folder:
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(
            command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        while process.poll() is None:
            try:
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            except psutil.NoSuchProcess:
                pass
            time.sleep(0.02)
        if process.returncode not in (0, 3):
            raise RuntimeError(f"{command} exited with status {process.returncode}")
        return time.perf_counter() - began, peak / 1e6
