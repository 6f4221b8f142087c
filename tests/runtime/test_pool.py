import os
import subprocess
import sys
import threading
import time
from contextlib import closing

import psutil
import pytest

from hamfit.runtime.pool import Pool, WorkerLostError


@pytest.fixture
def pool():
    with closing(Pool(1)) as pool:
        yield pool


def test_a_worker_is_heard_and_used_again_even_after_an_error(pool):
    heard = []
    task = pool.submit(
        lambda progress: print("noise", flush=True) or progress("half", 0.5) or os.getpid(),
        progress=lambda *told: heard.append(told),
    )
    with pytest.raises(ValueError, match="'x'"):
        pool.submit(int, "x").result()
    assert task.result() == pool.submit(os.getpid).result() != os.getpid()
    assert heard == [("starting", 0), ("half", 0.5)]


def test_cancelling_ends_a_running_task_and_drops_a_queued_one(pool, tmp_path):
    first, begun = pool.submit(os.getpid).result(), threading.Event()
    running = pool.submit(lambda progress: time.sleep(600), progress=lambda *_: begun.set())
    queued = pool.submit((tmp_path / "ran").touch)
    assert begun.wait(60)
    assert queued.cancel()
    assert running.cancel()
    assert pool.submit(abs, -1).result(60) == 1
    assert not psutil.pid_exists(first)
    assert not (tmp_path / "ran").exists()


def test_a_dead_worker_costs_only_its_own_task(pool):
    fatal, harmless = pool.submit(os._exit, 1), pool.submit(abs, -1)
    assert isinstance(fatal.exception(), WorkerLostError)
    assert harmless.result() == 1


def test_a_busy_worker_ends_with_its_killed_parent():
    code = (
        "import time; from hamfit.runtime.pool import Pool\n"
        "Pool(1).submit(lambda: print('busy', flush=True) or time.sleep(600)).result()"
    )
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE) as parent:
        assert parent.stderr.readline().strip() == b"busy"
        parent.kill()
        # The worker holds the pipe too, so this returns only once it is gone.
        assert parent.communicate(timeout=30)[1] == b""
