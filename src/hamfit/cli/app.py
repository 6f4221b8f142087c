"""Finds the commands and turns errors into exit statuses."""

import gc
import io
import os
import pkgutil
import sys
from importlib import import_module
from typing import Annotated

import typer

from hamfit import __version__
from hamfit.cli import commands
from hamfit.cli.options import WordedCommand
from hamfit.cli.terminal import tell
from hamfit.core.errors import HamfitError

FIRST_IN_HELP = (
    "fit",
    "inspect",
    "simulate",
    "compare",
    "joint",
    "plan",
    "figures",
    "potential",
    "serve",
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"hamfit {__version__}")
        raise typer.Exit


def _hamfit(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Learn a quantum Hamiltonian from a measurement, and know how well it is known.

    Try it with: hamfit fit --example
    """


def build_app(asked: str = "") -> typer.Typer:
    # Plain help: Rich's would take longer to import than everything else together.
    app = typer.Typer(
        callback=_hamfit,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    found = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    # Building every command's flags would slow the start of the one that is asked for.
    found = [asked] if asked in found else found
    for name in dict.fromkeys([*(name for name in FIRST_IN_HELP if name in found), *found]):
        app.command(cls=WordedCommand)(getattr(import_module(f"{commands.__name__}.{name}"), name))
    return app


def run_command(arguments: list[str] | None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A log in ASCII has no ± sign, which must not cost the user the result.
        sys.stdout.reconfigure(errors="replace")
    # Idle BLAS threads spin for 2^26 cycles or more, on the core that the report's process needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    # Loading libraries makes many objects and no garbage, so collections are made rarer.
    gc.set_threshold(50_000)
    words = sys.argv[1:] if arguments is None else arguments
    try:
        build_app(*words[:1])(arguments, prog_name="hamfit")
    except (HamfitError, OSError) as error:
        tell(f"error: {error}")
        sys.exit(2)
    except MemoryError:
        tell("error: There is not enough memory. Free some, or ask for less.")
        sys.exit(2)
