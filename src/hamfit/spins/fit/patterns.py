"""Trial values of the unknowns, for a search that has no starting guess."""

from collections.abc import Iterator

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.model.chain import ANGLES, G_AXES
from hamfit.spins.model.unknowns import Unknowns

# A bond below this fraction of the strong ones may be ferromagnetic.
_WEAK = 0.55


def weak(unknowns: Unknowns) -> Array:
    """Sizes of the terms that split a level by a twentieth of J."""
    return 0.05 * unknowns.sizes / unknowns.leverage**2


def plain_pattern(unknowns: Unknowns) -> Array:
    """Equal bonds at unit energy scale, and little else."""
    leading = unknowns.is_coupling if unknowns.is_coupling.any() else unknowns.names == "D"
    # Not zero: the spectra are even in some terms, and a fit would never leave that point.
    return unknowns.neutral + np.where(leading, 1.0, weak(unknowns))


def patterns(unknowns: Unknowns, *, in_field: bool) -> Iterator[Array]:
    """Shapes at unit energy scale, the likeliest first.

    After the plain one come alternating bonds, each further term at either sign, one weak link,
    and random draws. Their sizes are those met in measured chains and atoms.
    """
    # Where nothing else singles out z, a choice of axes brings E below |D|/3.
    most_rhombic = 1.0 if in_field or unknowns.model.has("delta") else 1 / 3
    names, coupling, plain = unknowns.names, unknowns.is_coupling, plain_pattern(unknowns)
    rng = np.random.default_rng(0)
    yield plain
    if coupling.sum() > 1:
        parity = np.array([(-1.0) ** unknown.indices[0] for unknown in unknowns.each]) * coupling
        yield from (plain * np.exp(strength * parity) for strength in (0.2, -0.2, 0.6, -0.6))
        if coupling.all():
            yield plain * np.exp(1.2 * parity)
    for name in dict.fromkeys(names[~coupling]):
        for size in (0.15, -0.15) if name == "beta" else (0.35, -0.35):
            yield np.where(names == name, unknowns.neutral + size * unknowns.sizes, plain)
    if coupling.sum() > 1:
        for unit in np.eye(len(unknowns))[coupling]:
            yield plain * (1 - 0.65 * unit)
    kinds = np.unique(names, return_inverse=True)[1]
    n_random = 40 * (len(unknowns) > 1) if coupling.all() else 20 * len(unknowns)
    for draw in range(n_random):
        shared = rng.normal(size=kinds.max() + 1)[kinds]
        couplings = np.exp(0.3 * rng.normal(size=len(names)))
        if coupling.all():
            yield couplings
            continue
        # Every third draw is ferromagnetic, and every second has further terms as large as J.
        shared *= 1 + draw % 2
        # An atom's anisotropy may be far above its couplings, or far below.
        axial = np.exp(rng.uniform(-5, 1.5)) if coupling.any() else 1.0
        sizes = {
            "J": couplings * (-1 if draw % 3 == 2 else 1),
            "D": axial * np.sign(shared),
            "E": axial * rng.uniform(0.02, rng.choice([1 / 3, most_rhombic])),
            "delta": 1 + shared / 2,
            "beta": shared / 8,
            **dict.fromkeys(("g", *G_AXES), 2 * np.exp(shared / 8)),
            **dict.fromkeys(ANGLES, rng.uniform(0, 90, len(names))),
        }
        yield np.select(
            [names == name for name in sizes], list(sizes.values()), shared / 3 * unknowns.sizes
        )


def drawn(unknowns: Unknowns, count: int, lowest: float, reach: float) -> Array:
    """Random rows of values, whose steps lie between `lowest` and `reach`. Or near a start."""
    rng, names = np.random.default_rng(0), unknowns.names
    kinds = np.unique(names, return_inverse=True)[1]

    def each_kind(low: float, high: float) -> Array:
        return rng.uniform(low, high, (count, kinds.max() + 1))[:, kinds]

    # People choose a bias range of a few times the steps, which lie at up to 2S times a term.
    scale = np.exp(rng.uniform(np.log(max(lowest, reach / 25)), np.log(reach), (count, 1)))
    scale /= (2 * max(unknowns.model.spins)) ** rng.uniform(0, 1, (count, 1))
    # With bonds, the anisotropy may be far above them or far below.
    ratio = np.exp(rng.uniform(-4, 2, (count, 1)) * unknowns.is_coupling.any())
    axial, any_size = scale * np.minimum(ratio, 1), each_kind(-1, 1)
    sign = np.where(any_size < 0, -1, 1)
    kinds_of = {
        "J": sign * scale / np.maximum(ratio, 1) * rng.lognormal(0, 0.3, (count, len(names))),
        "D": sign * axial,
        "E": axial * any_size * each_kind(0, 1),
        "delta": 1 + any_size,
        "tip_field": 10 * any_size**3,
        **dict.fromkeys(("g", *G_AXES), 2 * np.exp(0.6 * any_size * each_kind(0, 1))),
        **dict.fromkeys(ANGLES, 90 * np.abs(any_size)),
    }
    others = unknowns.units(scale) * any_size * each_kind(0, 0.6)
    values = np.select([names == name for name in kinds_of], list(kinds_of.values()), others)
    near_start = (unknowns.given - unknowns.neutral) * rng.lognormal(0, 0.3, values.shape)
    # A start may give no more than the sign, so every other row takes only that from it.
    near_start[::2] = np.copysign(values - unknowns.neutral, near_start)[::2]
    return np.where(np.isnan(unknowns.given), values, unknowns.neutral + near_start)


def reversals(unknowns: Unknowns, values: Array, *, misfit: bool) -> list[Array]:
    """`values` with some couplings' signs changed, the likeliest first.

    No descent changes a sign. A ferromagnetic bond passes for a weak antiferromagnetic one, or
    else leaves a `misfit`.
    """
    unsigned = np.flatnonzero(unknowns.is_coupling & np.isnan(unknowns.given))
    if not len(unsigned) or unknowns.model.is_plain_dimer:
        return []
    sizes = np.abs(values)
    strong = np.quantile(np.abs(unknowns.spread(values)["J"]), 0.75)
    weak = [n for n in unsigned[np.argsort(sizes[unsigned])] if sizes[n] < _WEAK * strong]
    groups = [[n] for n in weak] + [weak] * (len(weak) > 1)
    groups = groups[:1] + groups[:0:-1][:1] + groups[1:-1]
    trials = [np.where(np.isin(range(len(values)), x), -1.3 * values, values) for x in groups]
    if misfit:
        even = np.where(np.isin(range(len(values)), unsigned), strong, values)
        for group in [unsigned, *(unsigned[:, None] if len(unsigned) > 1 else ())]:
            trials.append(np.where(np.isin(range(len(values)), group), -0.4 * even, even))
    return trials


def both_signs(unknowns: Unknowns, values: Array, name: str, least: float) -> list[Array]:
    """`values` with the anisotropy `name` at either sign, and at `least` that far from neutral."""
    chosen = unknowns.names == name
    here = np.mean((values - unknowns.neutral)[chosen])
    trials = []
    for there in np.array([1, -1]) * max(abs(here), least):
        trials.append(values + (there - here) * chosen)
        if name == "delta" and abs(there) < 1:
            # The exchange keeps its mean over the three axes.
            trials[-1][unknowns.is_coupling] *= (3 + here) / (3 + there)
    return trials
