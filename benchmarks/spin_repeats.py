"""Length series: do the same bonds come out the same, and are they found?"""

from dataclasses import replace
from functools import cache
from itertools import combinations, product

import numpy as np
from scipy.linalg import block_diag

import hamfit as hf
from benchmarks import foreign
from benchmarks.spin_accuracy import SEED, each, published_file
from hamfit.networks.guesses import guess_for, hints_from
from hamfit.spins.fit.answer import Answer
from hamfit.spins.fit.dressing import dressing
from hamfit.spins.fit.problem import Problem
from hamfit.spins.fit.refine import solve

SERIES = {"H": (4, 6, 8, 10, 12), "IH": (4, 6, 10, 16)}


def as_published(name, length):
    return hf.read(published_file(f"Chain{name}_L{length}_SYM.csv"))


def lined_up(name, length):
    """With the last sites coinciding, as the joint fit finds them."""
    data = as_published(name, length)
    return replace(data, didv=data.didv[::-1]) if name == "H" and length < 10 else data


def _scores(chains):
    """Each repeated bond's difference in errors: as it is, and less its pair's mean."""
    plain, centred = [], []
    for (short, near), (long, far) in combinations(chains, 2):
        n = len(short)
        apart, covariance, centring = short - long[-n:], near + far[-n:, -n:], np.eye(n) - 1 / n
        plain.extend(apart / np.diag(covariance) ** 0.5)
        centred.extend(centring @ apart / np.diag(centring @ covariance @ centring) ** 0.5)
    return np.abs(plain), np.abs(centred)


@cache
def _answers(name):
    def answer(length):
        problem = Problem.of(hf.Chain(length), lined_up(name, length), "auto")
        return Answer.of(solve(problem, hints_from(guess_for(problem), problem)))

    return list(map(answer, SERIES[name]))


def same_bonds():
    rows = []
    for label, whole in (("all sources", True), ("the measurement alone", False)):
        for names in (["H"], ["IH"], list(SERIES)):
            series = [[_couplings(x, whole) for x in _answers(name)] for name in names]
            plain, centred = map(np.concatenate, zip(*map(_scores, series), strict=True))
            errors = np.concatenate([np.diag(x) ** 0.5 for chains in series for _, x in chains])
            rows.append(
                {
                    "Errors": label,
                    "Series": " and ".join(names),
                    "Pairs of bonds": len(plain),
                    "Within one": f"{np.mean(plain < 1):.0%}",
                    "Within two": f"{np.mean(plain < 2):.0%}",
                    "Within two, less each pair's mean": f"{np.mean(centred < 2):.0%}",
                    "Median error (meV)": f"{np.median(errors):.2f}",
                }
            )
    return rows


def _couplings(answer, whole):
    covariance = answer.covariance - (not whole) * answer.model_covariance
    return answer.values[answer.is_named], covariance[np.ix_(answer.is_named, answer.is_named)]


def dressing_factors():
    """The restricted maximum-likelihood sizes of the scatter that the measurement leaves over."""

    def cost(name, common, own):
        solutions, blocks, places = [x.named for x in _answers(name)], [], []
        for solution in solutions:
            scaled = dressing(solution) * solution.state.values
            extra = common**2 * np.outer(scaled, scaled) + np.diag(own * scaled) ** 2
            blocks.append(solution.covariance + extra)
            places.append(np.eye(max(SERIES[name]) - 1)[-len(scaled) :])
        total, design = block_diag(*blocks), np.vstack(places)
        values = np.concatenate([x.state.values for x in solutions])
        weighted = np.linalg.solve(total, design)
        left = values - design @ np.linalg.solve(design.T @ weighted, weighted.T @ values)
        volumes = np.linalg.slogdet(total)[1] + np.linalg.slogdet(design.T @ weighted)[1]
        return left @ np.linalg.solve(total, left) + volumes

    grid, rows = np.array(list(product(np.arange(51) / 100, np.arange(31) / 200))), []
    costs = {name: np.array([cost(name, *point) for point in grid]) for name in SERIES}
    for label, chi2 in (costs | {"H and IH": sum(costs.values())}).items():
        best, near = grid[np.argmin(chi2)], grid[chi2 < chi2.min() + 1]
        cells = (
            f"{x:.2f} ({y.min():.2f} to {y.max():.2f})" for x, y in zip(best, near.T, strict=True)
        )
        rows.append(
            {"Series": label, **dict(zip(("Common", "Each bond's own"), cells, strict=True))}
        )
    return rows


def measured_series():
    rows = []
    for name, lengths in SERIES.items():
        result = hf.fit_jointly([as_published(name, length) for length in lengths])
        change = hf.Estimate(-result.drift.value[0], result.drift.error[0])
        rows.append(
            {
                "Series": name,
                "Status": result.status,
                "Sites found": ", ".join(f"{x[0]}-{x[-1]}" for x in result.sites),
                "Probability": f"{result.alignment_probability:.0%}",
                "Agreement": f"{result.agreement:.2g}",
                "Median error (meV)": f"{np.median(result['J'].error):.2f}",
                "Gaps off by (meV): uniform, shared, each alone": ", ".join(
                    f"{error:.2f}" for error in result.gaps.mean_errors.values()
                ),
                "Shortest to longest (meV)": str(change),
            }
        )
    return rows


def simulated_pieces(rng, related=True):
    """Three or four lengths, each inside the next, half of them mirrored. Returns their sites."""
    lengths = np.sort(rng.choice([4, 6, 8, 10], rng.integers(3, 5), replace=False))[::-1]
    bonds, shares_an_end = rng.uniform(30, 45, lengths[0] - 1), rng.random() < 0.5
    within, data, sites = np.arange(1, lengths[0] + 1), [], []
    for length in lengths:
        first = 0 if shares_an_end else rng.integers(len(within) - length + 1)
        within = within[first : first + length]
        own = within[:: 1 if length == lengths[0] else rng.choice([1, -1])]
        values = bonds[np.minimum(own[1:], own[:-1]) - 1]
        data.append(foreign.realistic(values if related else rng.uniform(30, 45, length - 1), rng))
        sites.append(tuple(own.tolist()))
    return data, tuple(sites), bonds


def _aligned(case):
    data, sites, bonds = case
    result = hf.fit_jointly(data)
    same = list(map(sorted, result.sites)) == list(map(sorted, sites))
    within = np.mean(np.abs(result["J"].value - bonds) < 2 * result["J"].error)
    return result.status == "ok", same, result.sites == sites, within


def simulated_series(count=20):
    rows = []
    for index, label in enumerate(("pieces of one chain", "unrelated chains")):
        rng = np.random.default_rng([SEED, 30 + index])
        cases = [simulated_pieces(rng, related=not index) for _ in range(count)]
        ok, same, exact, within = map(np.array, zip(*each(_aligned, cases), strict=True))
        rows.append({"Series": label, "Number": count, "ok": ok.sum()})
        if not index:
            rows[-1] |= {
                "ok, with the right sites": (ok & same).sum(),
                "And each the right way round": (ok & exact).sum(),
                "Within two errors": f"{within[ok].mean():.0%}",
            }
    return rows
