"""Block Lanczos for a basis of thousands of long vectors, which can be carried further."""

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.solvers.krylov import Operator, orthonormal

# Overlaps near the square root of the precision leave the Ritz values as they are.
_LOSS = 2e-3
_SKETCHES = 4


class Lanczos:
    """The Krylov space of the columns of `start`, with room for `most_steps`."""

    def __init__(self, apply: Operator, start: Array, most_steps: int) -> None:
        self._apply, self.steps = apply, 0
        self._block = orthonormal(start, np.sum(np.abs(start) ** 2, axis=0).max())
        self._on_start = self._block.conj().T @ start
        # Rows that are never written take no memory.
        room = min(len(start), most_steps * self._block.shape[1])
        self._rows = np.empty((room, len(start)), start.dtype)
        self._projected = np.zeros((0, 0), start.dtype)
        self._begin = self.size = 0
        self._image = start[:, :0]
        self._overlaps = self._projected
        self._sketch = np.zeros((_SKETCHES, len(start)), start.dtype)
        self._random, self._is_half_mended = np.random.default_rng(0), False

    @property
    def basis(self) -> Array:
        return self._rows[: self.size].T

    def advance(self, steps: int) -> None:
        """Up to that many steps in all, or fewer if the space is exhausted."""
        room = min(len(self._rows), steps * len(self._on_start))
        self._projected = np.pad(self._projected, (0, room - len(self._projected)))
        while self.steps < steps:
            block = self._next_block() if self.steps else self._block
            block = block[:, : room - self.size]
            if not block.size:
                return
            previous, begin, end = self._begin, self.size, self.size + block.shape[1]
            self._rows[begin:end] = block.T
            signs = self._random.choice([-1, 1], (_SKETCHES, end - begin)).astype(block.dtype)
            self._sketch += signs @ self._rows[begin:end].conj()
            self._image = self._apply(block)
            self._overlaps = self._rows[previous:end].conj() @ self._image
            self._projected[previous:end, begin:end] = self._overlaps
            self._begin, self.size, self.steps = begin, end, self.steps + 1

    def ritz(self, size: int) -> tuple[Array, Array, Array]:
        """From the first `size` vectors: energies, their rotation, and the start's amplitudes."""
        size = max(size, len(self._on_start))
        energies, rotation = np.linalg.eigh(self._projected[:size, :size], UPLO="U")
        # In double precision from here on, since the slopes divide by small energy differences.
        rotation = rotation.astype(np.result_type(rotation, float))
        amplitudes = rotation[: len(self._on_start)].conj().T @ self._on_start
        return energies.astype(float), rotation, amplitudes

    def _next_block(self) -> Array:
        rows, scale = self._rows[: self.size], np.abs(self._overlaps).max() ** 2
        image = self._image - rows[-len(self._overlaps) :].T @ self._overlaps
        # Rounding brings converged levels back as ghosts, but slowly. Random sums of the basis show
        # when, and the recurrence is clean again once two blocks in a row have lost all of it.
        if not self._is_half_mended:
            block = orthonormal(image, scale)
            if np.linalg.norm(self._sketch @ block) < _LOSS * np.sqrt(_SKETCHES):
                return block
        self._is_half_mended = not self._is_half_mended
        image -= rows.T @ (rows.conj() @ image)
        return orthonormal(image, scale)
