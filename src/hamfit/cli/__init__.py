"""The command line."""

from hamfit.core.interrupts import ending_on_ctrl_c


def main(arguments: list[str] | None = None) -> None:
    """Run one command, and exit with its status."""
    # Everything else loads inside, so that an early Ctrl-C gives no traceback.
    with ending_on_ctrl_c():
        from hamfit.cli.app import run_command

        run_command(arguments)
