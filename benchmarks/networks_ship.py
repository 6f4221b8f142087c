"""Train the network that ships with hamfit. The set takes 2 GB of disk."""

import argparse
from pathlib import Path

from hamfit.api.datasets import generate
from hamfit.api.training import train
from hamfit.cli.terminal import progress_display
from hamfit.networks.files import SHIPPED


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="where the training set is kept between runs")
    parser.add_argument("--out", type=Path, default=SHIPPED)
    arguments = parser.parse_args()
    with progress_display("shipped") as progress:
        generate("shipped", arguments.set, progress=progress)
        card = train(arguments.set, arguments.out, preset="large", force=True, progress=progress)
    print(card.scores)


if __name__ == "__main__":
    main()
