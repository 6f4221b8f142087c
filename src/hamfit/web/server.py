"""Serves the page on the loopback address."""

import errno
import socket
from pathlib import Path

import uvicorn

from hamfit.core.errors import HamfitError
from hamfit.runtime.batch import command_line
from hamfit.web.app import create_app
from hamfit.web.guard import Guard
from hamfit.web.runs import Runs
from hamfit.web.workspace import Workspace

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8765


class Server:
    """Listens from the moment it is made, so its address can be opened before `run`."""

    def __init__(self, workspace: Path, port: int | None = None) -> None:
        self.socket = _listen(port)
        self.workspace = Workspace(workspace)
        self.runs = Runs(self.workspace)
        port, token = self.socket.getsockname()[1], self.workspace.token()
        self._origin = f"http://{LOOPBACK}:{port}"
        self.url = f"{self._origin}/{token}/"
        restart = command_line("serve", [], {"--port": port, "--workspace": self.workspace.root})
        self._guard = Guard(create_app(self.workspace, self.runs, restart), token)
        self._uvicorn = uvicorn.Server(
            uvicorn.Config(
                self._guard,
                log_level="warning",
                ws="none",
                proxy_headers=False,
                timeout_graceful_shutdown=2,
            )
        )

    def invitation(self) -> str:
        """An address that leads to `url` once."""
        return f"{self._origin}/{self._guard.invite()}/"

    def run(self) -> None:
        """Serve until Ctrl-C or `stop`."""
        self._uvicorn.run([self.socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return _listen(0)
        raise HamfitError(f"Cannot listen: {error.strerror}. Choose another `port`.") from None
