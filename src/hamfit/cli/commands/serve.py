from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from hamfit.cli.terminal import say


def serve(
    port: Annotated[
        int | None,
        Option(
            min=0, max=65535, metavar="N", help="By default 8765, or a free one if it is taken."
        ),
    ] = None,
    workspace: Annotated[
        Path, Option(metavar="DIR", help="Where uploads and results are kept.")
    ] = Path("hamfit-workspace"),
    browser: Annotated[bool, Option(help="Open the page, if this is run in a terminal.")] = True,
) -> None:
    """Serve the local web page, on this machine only."""
    import os
    import signal
    import sys
    import threading
    import webbrowser

    from hamfit.web.server import Server

    server = Server(workspace, port)
    say(f"hamfit is at {server.url}\nWorkspace: {server.workspace.root}\nCtrl-C stops it.")
    # With no display, the browser would be a text one that takes over the terminal.
    display = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
    if browser and display and sys.stdout.isatty():
        threading.Thread(target=webbrowser.open, args=[server.invitation()], daemon=True).start()
    # Ctrl-C is how a server is meant to end, so it is no failure here.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        server.run()
