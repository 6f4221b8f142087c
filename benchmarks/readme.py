"""The README's headline figures, taken from the manual's tables. `--write` runs this too."""

from benchmarks.tables import PAGES, markdown, replace_table, stored_rows

README = PAGES.parents[1] / "README.md"
MARK = "readme.headlines"


def _row(study, *start):
    """The one whose first cells are these."""
    (row,) = (x for x in stored_rows(study) if tuple(x.values())[: len(start)] == start)
    return row


def _percentages(rows, heading):
    return [float(row[heading].removesuffix("%")) for row in rows]


def headlines():
    measured = _row("spin_accuracy.measured", "All")
    repeated = _row("spin_repeats.same_bonds", "all sources", "H and IH")
    simulated = _row("spin_accuracy.simulated", "even, realistic")
    speed = _row("spin_speed.commands", "ChainH_L12_SYM.csv")
    gases = stored_rows("gases.profiles") + stored_rows("gases.images")
    coverage, misses = _percentages(gases, "Coverage"), _percentages(gases, "Worst")
    results = {
        "Nine measured chains of 4 to 16 sites": (
            f"Rebuilt to {measured['Map error']} (the paper: about 5%), with a median error of "
            f"{measured['Median error (meV)']} meV"
        ),
        "The same bonds, measured at several lengths": (
            f"{repeated['Within two']} agree within two errors"
        ),
        "Simulated chains with line shapes that the fit lacks": (
            f"Mean error {simulated['Mean error (meV)']} meV; {simulated['Within one error']} of "
            f"couplings within one error, {simulated['Within two']} within two"
        ),
        "A measured 12-site chain, from CSV to report": (
            f"{speed['hamfit']} on two cores, {speed['Ratio']} faster than HamLeT"
        ),
        "Fermi and Bose gases with 1 to 2% noise": (
            f"The 95% band covers {min(coverage):g} to {max(coverage):g}%, and a trap's frequency "
            f"is within {max(misses):g}%"
        ),
    }
    return markdown([{"Test": test, "Result": result} for test, result in results.items()])


def write():
    replace_table(README, MARK, headlines())


if __name__ == "__main__":
    write()
