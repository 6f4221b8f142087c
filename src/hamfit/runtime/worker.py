"""A process of the pool: calls come on standard input, and answers leave on standard output."""

import gc
import os
import pickle
import sys
import threading
import traceback
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

import cloudpickle


def _listen(inbox: SimpleQueue[Any]) -> None:
    """The pipe closes however the parent ends, and this process ends with it, even in a task."""
    try:
        while True:
            inbox.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _serve() -> None:
    gc.set_threshold(50_000)  # As in a command: loading libraries makes no garbage.
    outbox = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a task prints must stay out of the answers.
    inbox = SimpleQueue[Any]()
    threading.Thread(target=_listen, args=[inbox], daemon=True).start()

    def send(kind: str, content: Any) -> None:
        message = cloudpickle.dumps((kind, content))
        with suppress(OSError):  # The parent has gone.
            outbox.write(message)
            outbox.flush()

    def progress(stage: str, fraction: float) -> None:
        send("progress", (stage, float(fraction)))

    with suppress(Exception):  # The task will meet the same fault, and report it.
        pickle.loads(inbox.get())()
    while True:
        call, is_heard = inbox.get()
        try:
            send("answer", pickle.loads(call)(**({"progress": progress} if is_heard else {})))
        except Exception as error:
            error.add_note(traceback.format_exc())
            send("error", error)


if __name__ == "__main__":
    _serve()
