"""The declared options as flags, and messages in terms of those flags."""

import inspect
import shlex
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from hamfit.api.options import GROUPS, options_of, wording
from hamfit.api.options.output import OUTPUT
from hamfit.core.errors import HamfitError
from hamfit.core.options import Option
from hamfit.core.wording import Wording

if TYPE_CHECKING:
    from hamfit.runtime.rendering import Renderer

Command = Callable[..., None]

MEASUREMENTS = typer.Argument(
    metavar="PATH",
    help="A file, or a folder with a file per site.",
    # An unreadable file is that path's error, and must not stop the others.
    readable=False,
)


def annotation(option: Option) -> Any:
    """Typer checks numbers and choices. Other text is parsed when it is used."""
    kind: Any = option.type if isinstance(option.type, type) else str
    kind = Literal[tuple(option.choices)] if option.choices else kind
    flag = typer.Option(
        option.flag,
        help=option.help,
        metavar=None if kind is bool else option.placeholder,
        min=option.least,
        max=option.most,
        case_sensitive=False,
    )
    return Annotated[(list[kind] if option.repeated else kind) | None, flag]


Force, Jobs, Scheduler = (annotation(OUTPUT[name]) for name in ("force", "jobs", "scheduler"))


def declared(command: Command) -> Command:
    """Give a command, in place of its `**options`, those that are declared for its name."""
    verb, signature = command.__name__, inspect.signature(command)
    options = (*options_of(verb).values(), *OUTPUT.taken_by(verb))
    words = wording({option.name: option.flag for option in options})
    added = [
        inspect.Parameter(
            x.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=False if x.type is bool else x.default,
            annotation=annotation(replace(x, help=words.text(x.help))),
        )
        for x in options
    ]
    own = [x for x in signature.parameters.values() if x.kind != x.VAR_KEYWORD]
    every = sorted([*added, *own], key=lambda parameter: parameter.kind)
    command.__signature__ = signature.replace(parameters=every)  # type: ignore[attr-defined]
    return command


def flag_wording(command: Any, typed: dict[str, Any]) -> Wording:
    """The words of a Typer command, which leave alone whatever was typed."""
    flags = {x.name: x.opts[0] for x in command.params if x.opts[0].startswith("--")}
    switched_on = {f"{name}=True": flag for name, flag in flags.items()}
    texts = (y for x in typed.values() for y in (x if isinstance(x, list | tuple) else [x]))
    commands = {f"hamfit {verb}": f"hamfit {verb}" for group in GROUPS for verb in group.verbs}
    return wording(flags | switched_on | commands, quote=shlex.quote).sparing(texts)


def renderer_of(context: typer.Context) -> "Renderer":
    """The command's one renderer, which starts on the first call and ends with the command."""
    from hamfit.runtime.rendering import Renderer

    context.obj = context.obj or context.with_resource(closing(Renderer()))
    return context.obj


class WordedCommand(typer.core.TyperCommand):
    """A command whose errors name its flags."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except HamfitError as error:
            raise HamfitError(flag_wording(self, ctx.params).text(str(error))) from None
