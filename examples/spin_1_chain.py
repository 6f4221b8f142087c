"""A spin-1 chain with a biquadratic term. The spectra are simulated, with noise."""

import numpy as np

import hamfit as hf

truth = hf.Chain(6, spin=1, J=18, beta=0.09)
stm = hf.STM(np.linspace(-80, 80, 401), temperature=4.5, width=0.7, noise=0.005)
data = hf.simulate(truth, stm)

shared = hf.Free(period=1)
result = hf.fit(hf.Chain(6, spin=1, J=shared, beta=shared), data, temperature=4.5)
print(result)
