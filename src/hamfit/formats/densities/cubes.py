"""Densities and orbitals in Gaussian cube files."""

import re
from pathlib import Path

import numpy as np

from hamfit.core.arrays import Array
from hamfit.core.density import Density
from hamfit.core.errors import HamfitError
from hamfit.core.grids import check_size
from hamfit.formats.messages import listed, quoted
from hamfit.formats.text import read_bytes, reading

_ORBITAL = re.compile(r"(?i)orbital|wave ?function|\b(?:ho|lu|so)?mo\b|\bpsi_")
_DENSITY = re.compile(r"(?i)dens|squared|\^2|\*\*2")
_SIGNED = re.compile(r"(?i)spin dens|differen|potential|\besp\b|laplacian")


def read_cube(path: Path, chosen: str | None) -> Density:
    """In bohr. `chosen` is the number of an orbital, where the file has several."""
    with reading(path, "Gaussian cube"):
        *head, rest = read_bytes(path).decode("latin-1").split("\n", 6)
        comments = " ".join(head[:2])
        n_atoms, *origin = map(float, head[2].split())
        rows = np.array([line.split()[:4] for line in head[3:6]], dtype=float)
        shape, steps = rows[:, 0].astype(int), rows[:, 1:]
        check_size(np.abs(shape))
        if (shape < 0).any():
            raise HamfitError("Its negative point counts mean ångströms. Write it in bohr.")
        numbers = _numbers(rest.split("\n", abs(int(n_atoms)))[-1])
        # A negative number of atoms announces orbitals: their count, and then their numbers.
        count = int(numbers[0]) if n_atoms < 0 else 0
        orbitals = [f"{number:.0f}" for number in numbers[1 : count + 1]]
        if count > 1 and chosen not in orbitals:
            raise HamfitError(
                f"It holds {count} orbitals, numbered {listed(orbitals)}. "
                f"Choose one, as in `column={orbitals[0]}`."
            )
        per_point = count or int([*origin, 1][3])  # A density may be followed by its gradient.
        numbers = numbers[count + (count > 0) :]
        if numbers.size != per_point * shape.prod():
            raise ValueError(f"it has {numbers.size} values for {per_point * shape.prod()}")
        values = numbers[orbitals.index(chosen) if chosen in orbitals else 0 :: per_point]
        # ASE's second comment says which axis runs fastest.
        loops = ["XYZ".index(axis) for axis in re.findall(r"LOOP: ([XYZ])", comments.upper())]
        loops = loops if len(loops) == 3 and steps.diagonal().all() else [0, 1, 2]
        values = values.reshape(shape[loops]).transpose(np.argsort(loops))
        reason = _why_an_orbital(values, count > 0, comments, abs(np.linalg.det(steps)))
        axes, values, notes = _along_xyz(np.array(origin[:3]), steps, values)
        return Density(
            axes,
            values**2 if reason else values,
            counts=False,
            length_unit="bohr",
            source=path.name,
            notes=notes,
            warnings=(f"{reason}, so it was taken as an orbital and squared.",) if reason else (),
        )


def _numbers(text: str) -> Array:
    """Fortran writes 1.5D-03 and 1.5-101, and leaves no space before a wide negative number."""
    text = re.sub(r"([+-])(?<=\d.)(?=\d{3}(?![\d.]))", r"E\1", text.replace("D", "E"))
    return np.array(re.sub(r"-(?<=\d-)", " -", text).split(), dtype=float)


def _why_an_orbital(values: Array, announced: bool, comments: str, volume: float) -> str:
    """Empty for a density."""
    if announced:
        return "The cube's header lists an orbital"
    if values.min() < -0.05 * values.max():
        if named := _SIGNED.search(comments):
            raise HamfitError(
                f"It changes sign and says {quoted(named[0])}. Give a total density or an orbital."
            )
        return "The cube has negative values"
    if _DENSITY.search(comments):
        return ""
    if named := _ORBITAL.search(comments):
        return f"The cube's comment says {quoted(named[0])}"
    total, norm = volume * values.sum(), volume * (values**2).sum()
    is_normalised = abs(norm - 1) < 0.01 and abs(total - round(total)) > 0.01
    return "The cube's square integrates to 1" if is_normalised else ""


def _along_xyz(
    origin: Array, steps: Array, values: Array
) -> tuple[tuple[Array, ...], Array, tuple[str, ...]]:
    """The axes may come in any order and direction. A tilted grid keeps its own."""
    directions = steps / np.linalg.norm(steps, axis=1, keepdims=True)
    if not np.allclose(directions @ directions.T, np.eye(3), atol=1e-4):
        raise HamfitError("Its axes are not at right angles. Write it on a rectangular grid.")
    order, notes = [0, 1, 2], ["The grid is tilted, so x, y and z run along its own axes."]
    if np.allclose(np.abs(directions).max(axis=1), 1):
        order, directions, notes = np.abs(directions).argmax(axis=0).tolist(), abs(directions), []
    axes = [
        (origin + np.outer(range(values.shape[at]), steps[at])) @ directions[at] for at in order
    ]
    return tuple(axes), values.transpose(order), tuple(notes)
