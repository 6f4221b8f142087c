"""Wall time and memory of whole commands."""

import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

HAMFIT = Path(sys.executable).with_name("hamfit")


def best_of(commands, repeats):
    """Each one's least wall time, and its memory from a further run, since watching slows it."""
    times = [[run_command(x, watched=False)[0] for x in commands] for _ in range(repeats)]
    memories = [run_command(x)[1] for x in commands]
    return list(zip(map(min, zip(*times, strict=True)), memories, strict=True))


def run_command(command, watched=True):
    """Wall seconds, and the peak memory in MB of the command and its children together."""
    peak, ended = 0, threading.Event()

    def watch(process):
        nonlocal peak
        while watched and not ended.wait(0.025):
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as watcher:
        began = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        try:
            watcher.submit(watch, psutil.Process(process.pid))
            status, seconds = process.wait(), time.perf_counter() - began
        finally:
            ended.set()
    if status not in (0, 3):
        raise RuntimeError(f"{command} exited with status {status}")
    return seconds, peak / 1e6
