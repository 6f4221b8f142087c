"""The tangent space of a matrix product state.

A tangent vector is Σ_n (left[0] … left[n − 1]) null[n] X_n (right[n + 1] …). The terms are
orthogonal, so the entries of all X_n are its coordinates. Vectors are the columns of an array.
While a site is worked on, its X is held as (row, vector, column), which makes the product with
a matrix on either side a single matrix product for all vectors.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hamfit.core.arrays import Array
from hamfit.spins.solvers.krylov import adjoint
from hamfit.spins.solvers.mps.tensors import Blocks, Tensor, add

Centre = dict[tuple[int, int, int], Array]
"""Several states of one site between the left and the right basis, keyed like `Tensor.blocks`."""


def on_rows(matrix: Array, batch: Array) -> Array:
    rows, count, columns = batch.shape
    return matrix.dot(batch.reshape(rows, count * columns)).reshape(len(matrix), count, columns)


def on_columns(batch: Array, matrix: Array) -> Array:
    rows, count, columns = batch.shape
    return batch.reshape(rows * count, columns).dot(matrix).reshape(rows, count, matrix.shape[1])


def flat(batch: Array) -> Array:
    """One row for each vector."""
    return batch.swapaxes(0, 1).reshape(batch.shape[1], batch.shape[0] * batch.shape[2])


def overlap(bras: dict[Any, Array], kets: dict[Any, Array]) -> Array | float:
    """Bra × ket."""
    return sum(flat(bras[c]).conj() @ flat(kets[c]).T for c in kets if c in bras)


@dataclass(frozen=True, eq=False)
class Space:
    left: list[Tensor]
    null: list[Tensor]
    right: list[Tensor]
    dtype: Any

    @cached_property
    def places(self) -> list[dict[int, tuple[slice, int, int]]]:
        """For each site and charge: the coordinates of X, and its shape."""
        places, start = [], 0
        for null, right in zip(self.null, self.right, strict=True):
            place = {}
            for c, columns in sorted(right.right.items()):
                rows = null.right.get(c, 0)
                place[c] = (slice(start, start + rows * columns), rows, columns)
                start += rows * columns
            places.append(place)
        return places

    @property
    def size(self) -> int:
        return max(span.stop for span, _, _ in self.places[-1].values())

    def cast(self, matrix: Array) -> Array:
        return np.ascontiguousarray(matrix, self.dtype)

    def unpack(self, vectors: Array, n: int) -> Blocks:
        return {
            c: self.cast(vectors[span].reshape(rows, columns, vectors.shape[1]).swapaxes(1, 2))
            for c, (span, rows, columns) in self.places[n].items()
        }

    def pack(self, vectors: Array, n: int, blocks: Blocks) -> None:
        for c, (span, rows, columns) in self.places[n].items():
            if c in blocks:
                vectors[span].reshape(rows, columns, vectors.shape[1])[:] = blocks[c].swapaxes(1, 2)

    def expand(self, tensor: Tensor, blocks: Blocks) -> Centre:
        return {
            key: on_rows(self.cast(x), blocks[key[2]])
            for key, x in tensor.blocks.items()
            if key[2] in blocks
        }

    def onto_left(self, tensor: Tensor, centre: Centre) -> Blocks:
        blocks: Blocks = {}
        for key, x in tensor.blocks.items():
            if key in centre:
                add(blocks, key[2], on_rows(self.cast(adjoint(x)), centre[key]))
        return blocks

    def onto_right(self, tensor: Tensor, centre: Centre) -> Blocks:
        blocks: Blocks = {}
        for key, x in tensor.blocks.items():
            if key in centre:
                add(blocks, key[0], on_columns(centre[key], self.cast(adjoint(x))))
        return blocks

    def centres(self, vectors: Array) -> Iterator[tuple[int, Centre]]:
        """From the right end: the part of the vectors that lies between each site's bases."""
        inside: Blocks = {}
        for n in reversed(range(len(self.left))):
            centre = self.expand(self.null[n], self.unpack(vectors, n))
            for key, x in self.expand(self.left[n], inside).items():
                add(centre, key, x)
            yield n, centre
            inside = self.onto_right(self.right[n], centre) if n else {}

    def embed(self, pieces: list[list[tuple[int, Centre]]], count: int) -> Array:
        """`count` vectors. `pieces[n]` lists states at site n and the vector each adds to."""
        vectors = np.zeros((self.size, count), self.dtype)
        inside: Blocks = {}
        for n, own in enumerate(pieces):
            centre = {
                key: on_columns(inside[key[0]], self.cast(x))
                for key, x in self.right[n].blocks.items()
                if key[0] in inside
            }
            for column, state in own:
                for key, x in state.items():
                    if key not in centre:
                        centre[key] = np.zeros((len(x), count, x.shape[2]), self.dtype)
                    centre[key][:, column] += x[:, 0]
            self.pack(vectors, n, self.onto_left(self.null[n], centre))
            inside = self.onto_left(self.left[n], centre)
        return vectors
