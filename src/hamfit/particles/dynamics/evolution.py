"""States that move in a fixed 1D potential, and how they respond to a change of it."""

from dataclasses import dataclass

import numpy as np

from hamfit.core.arrays import Array

# The mesh resolves no more, and a state's modes lie well below the last.
_N_LEVELS = 80


@dataclass(frozen=True)
class Evolution:
    """A state is a sum of modes at time zero, and is seen through a sampler as time × point."""

    columns: Array
    """The potential on the mesh for each of its parameters."""
    times: Array
    energies: Array
    states: Array
    overlaps: Array
    sampled: Array

    @classmethod
    def of(
        cls, kinetic: Array, columns: Array, x: Array, times: Array, modes: Array, sampler: Array
    ) -> "Evolution":
        energies, states = np.linalg.eigh(kinetic + np.diag(columns @ x))
        energies, states = energies[:_N_LEVELS], states[:, :_N_LEVELS]
        return cls(columns, times, energies, states, states.T @ modes, sampler @ states)

    @property
    def _phases(self) -> Array:
        return np.exp(-1j * np.outer(self.times, self.energies))

    def psi(self, coefficients: Array) -> Array:
        return self._phases * (self.overlaps @ coefficients) @ self.sampled.T

    def change(self, coefficients: Array) -> Array:
        """dψ by the potential's parameters, then by the real and the imaginary coefficients."""
        energies, phases, amplitudes = self.energies, self._phases, self.overlaps @ coefficients
        elements = self.states.T @ (self.columns.T[:, :, None] * self.states)
        gaps = energies - energies[:, None]
        mixing = elements / np.where(np.abs(gaps) < 1e-9 * np.ptp(energies), np.inf, gaps)
        moving = (phases * amplitudes).T
        by_potential = mixing @ moving.real + 1j * (mixing @ moving.imag)
        by_potential -= (mixing @ amplitudes)[..., None] * phases.T
        by_potential -= 1j * np.einsum("kii->ki", elements)[..., None] * (moving * self.times)
        stacked = np.concatenate([by_potential.T, phases[:, :, None] * self.overlaps], axis=2)
        change = (self.sampled @ np.ascontiguousarray(stacked).view(float)).view(complex)
        return np.concatenate([change, 1j * change[..., -len(coefficients) :]], axis=2)
