"""A ring of six spins 1/2, bond by bond. The spectra are simulated, with noise."""

import numpy as np

import hamfit as hf

truth = hf.Chain(6, ring=True, J=[36, 41, 33, 38, 44, 35])
stm = hf.STM(np.linspace(-110, 110, 401), temperature=4.5, width=1, noise=0.002)
data = hf.simulate(truth, stm)

result = hf.fit(hf.Chain(6, ring=True), data, temperature=4.5)
print(result)
