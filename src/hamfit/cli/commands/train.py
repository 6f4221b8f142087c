from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from hamfit.cli.terminal import aligned, progress_display, say, tell

SCORES = {
    "mean_error_mev": ("mean error", "{:.2f} meV"),
    "fidelity": ("fidelity", "{:.3f}"),
    "window_fidelity": ("fidelity of one member on windows", "{:.3f}"),
    "within_two_errors": ("within two errors", "{:.0%}"),
}


def train(
    dataset: Annotated[Path, Argument(metavar="SET", help="A file from hamfit generate.")],
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="The safetensors file; by default, named after SET."),
    ] = None,
    preset: Annotated[
        Literal["small", "large", "paper"],
        Option(help="A residual network for a few minutes or for twenty, or that of Lupi et al."),
    ] = "small",
    members: Annotated[
        int | None,
        Option(min=1, max=100, metavar="N", help="Networks to average: 1, or the paper's 10."),
    ] = None,
    steps: Annotated[
        int | None,
        Option(
            min=1, metavar="N", help="Training steps for each; with the paper's preset, epochs."
        ),
    ] = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="Of the split and the weights.")] = 0,
    force: Annotated[bool, Option("--force", help="Replace FILE if it exists.")] = False,
) -> None:
    """Train a network ensemble on a training set, on a GPU if JAX finds one.

    Use it with: hamfit fit PATH --network FILE
    """
    from hamfit.api import training

    out = out or Path(f"{dataset.stem}.safetensors")
    with progress_display(out.name) as progress:
        card = training.train(
            dataset,
            out,
            preset=preset,
            members=members,
            steps=steps,
            seed=seed,
            force=force,
            progress=progress,
        )
    rows = {
        name: form.format(card.scores[k]) for k, (name, form) in SCORES.items() if k in card.scores
    }
    say(aligned({"on unseen chains": rows, "value": rows.values()}))
    tell(f"The network is in {out}")
