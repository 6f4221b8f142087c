"""Full diagonalisation in the whole Hilbert space, sharing no code with the package."""

from functools import reduce

import numpy as np


def spin_operators(spins):
    operators = []
    for site, spin in enumerate(spins):
        m = np.arange(-spin, spin + 1)
        up = np.diag(np.sqrt((spin - m[:-1]) * (spin + m[:-1] + 1)), -1)
        eyes = [np.eye(round(2 * s + 1)) for s in spins]
        local = [(up + up.T) / 2, (up - up.T) / 2j, np.diag(m)]
        operators.append([reduce(np.kron, [*eyes[:site], a, *eyes[site + 1 :]]) for a in local])
    return operators


def dot(first, second):
    return sum(a @ b for a, b in zip(first, second, strict=True))


def lorentzian_map(matrix, operators, bias, width, kt=0.0):
    energies, states = np.linalg.eigh(matrix)
    energies -= energies[0]
    populations = np.exp(-energies / kt) if kt else 1.0 * (energies < 1e-7)
    populations /= populations.sum()
    didv = np.zeros((len(operators), len(bias)))
    for i in np.flatnonzero(populations > 1e-9):
        gaps = (energies - energies[i])[:, None]
        steps = 1 + (np.arctan((bias - gaps) / width) + np.arctan((-bias - gaps) / width)) / np.pi
        for site, components in enumerate(operators):
            weights = sum(np.abs(states.conj().T @ (s @ states[:, i])) ** 2 for s in components)
            didv[site] += populations[i] * weights @ steps / 3
    return didv
