"""Ctrl-C in a command: always heard, and the end of the process with status 130."""

import _thread
import atexit
import math
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

STATUS = 130
_CLEANING_SECONDS = 1.0


@contextmanager
def ending_on_ctrl_c() -> Iterator[None]:
    """For a whole command. Enter it before loading libraries, so that its exit hook runs last."""
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    pressed, quiet_until, report = False, -math.inf, sys.unraisablehook

    def interrupt(*_: Any) -> None:
        nonlocal pressed, quiet_until
        # A second press would break into the cleaning up after the first.
        if time.monotonic() > quiet_until:
            pressed, quiet_until = True, time.monotonic() + _CLEANING_SECONDS
            raise KeyboardInterrupt

    def press_again(lost: Any) -> None:
        """Python drops what is raised in a finaliser, or in JAX's hook on the garbage collector."""
        nonlocal quiet_until
        if lost.exc_type is KeyboardInterrupt:
            threading.Timer(0.02, _thread.interrupt_main).start()
            quiet_until = -math.inf
        elif not pressed:
            report(lost)

    atexit.register(_leave)
    sys.unraisablehook = press_again
    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        if pressed:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            # Whatever it has become: an extension that is being imported makes it an ImportError.
            sys.exit(STATUS)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.unraisablehook = report
        atexit.unregister(_leave)


def _leave() -> None:
    """JAX's compiler may still be running, and crashes if its library is unloaded beneath it."""
    with suppress(OSError, ValueError):
        sys.stdout.flush()
    os._exit(STATUS)
