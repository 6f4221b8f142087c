"""A Hamiltonian with its ground state, and the tangent spaces around that state."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hamfit.spins.hamiltonian import Hamiltonian
from hamfit.spins.solvers.mps.dmrg import GroundState
from hamfit.spins.solvers.mps.operators import SiteOperator, carrier, probe_operator
from hamfit.spins.solvers.mps.space import Centre, Space
from hamfit.spins.solvers.mps.symmetry import Probe, Symmetry
from hamfit.spins.solvers.mps.tensors import Tensor, product

DEGENERATE = 0.01
"""States closer than this fraction of the resolution are not told apart as ground states."""


@dataclass(frozen=True, eq=False)
class Ground:
    hamiltonian: Hamiltonian
    operators: list[SiteOperator]
    state: GroundState
    _spaces: dict[int, Space] = field(default_factory=dict, repr=False)

    @property
    def symmetry(self) -> Symmetry:
        return self.operators[0].symmetry

    @property
    def bond_dimension(self) -> int:
        """The most states on a bond, counting every member of a multiplet."""
        count = self.symmetry.multiplicity
        return max(sum(count(c) * n for c, n in x.right.items()) for x in self.state.left)

    def space(self, charge: int) -> Space:
        """The tangent space, with `charge` brought in at the left end to be given to the spins."""
        if charge not in self._spaces:
            self._spaces[charge] = self._space(charge)
        return self._spaces[charge]

    def _space(self, charge: int) -> Space:
        state, symmetry = self.state, self.symmetry
        carriers = [carrier(symmetry, spin, charge) for spin in self.hamiltonian.spins]
        left, null = (
            list(map(product, carriers, tensors)) if charge else tensors
            for tensors in (state.left, state.null)
        )
        is_complex = any(
            np.iscomplexobj(x) for tensor in state.left for x in tensor.blocks.values()
        ) or any(np.iscomplexobj(x.values) for x in self.operators)
        # Single precision errs by 1e-4 meV, far below the truncation, in half the time and memory.
        return Space(left, null, state.right, np.complex64 if is_complex else np.float32)

    def own_coordinates(self, space: Space, charge: int) -> list[int]:
        """Where the ground multiplet lies in `space(charge)`: one coordinate, or none."""
        own = self.state.charge
        if own not in self.symmetry.fuse(charge, own):
            return []
        lower = [a for a in self.symmetry.fuse(own, charge) if a < own]
        before = sum(self.state.null[-1].right.get(a, 0) for a in lower)
        return [space.places[-1][own][0].start + before]

    @cached_property
    def centres(self) -> list[Centre]:
        """The normalised state between the bases of each site."""
        space = self.space(0)
        vector = np.zeros((space.size, 1))
        vector[self.own_coordinates(space, 0)] = 1
        centres = []
        for _, centre in space.centres(vector):
            norm = np.sqrt(sum(np.vdot(x, x).real for x in centre.values()))
            centres.append({key: x / norm for key, x in centre.items()})
        return centres[::-1]

    def probe(self, probe: Probe, n: int, tensor: Tensor) -> Tensor:
        symmetry, spin = self.symmetry, self.hamiltonian.spins[n]
        return product(probe_operator(symmetry, spin, probe), tensor)
