"""The command line."""

from hamfit.cli.app import main

__all__ = ["main"]
