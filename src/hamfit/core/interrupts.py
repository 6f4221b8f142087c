"""Ctrl-C in a command: tidy up, and end the process with status 130.

It raises no KeyboardInterrupt, which a finaliser or an import may swallow, and after which JAX's
compiler crashes as its library is unloaded. Workers end by themselves with their parent.
"""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

STATUS = 130

_tidying: list[Callable[[], object]] = []


@contextmanager
def tidied_by(action: Callable[[], object]) -> Iterator[None]:
    """A `finally` that also holds for Ctrl-C in a command. `action` must bear being repeated."""
    _tidying.append(action)
    try:
        yield
    finally:
        try:
            action()
        finally:
            _tidying.remove(action)


@contextmanager
def ending_on_ctrl_c() -> Iterator[None]:
    # A job that a shell runs in the background is deaf on purpose.
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, _end)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _end(*_: object) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for action in _tidying[::-1]:
        with suppress(Exception):
            action()
    os._exit(STATUS)
